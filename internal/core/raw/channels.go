package raw

// ChannelsInnermost is ChannelsLast for a shape [batch, channels, ...] of any rank.
func ChannelsInnermost(shape []int) []int {
	strides := make([]int, len(shape))
	stride := max(shape[1], 1)
	for axis := len(shape) - 1; axis > 1; axis-- {
		strides[axis] = stride
		stride *= max(shape[axis], 1)
	}
	strides[0], strides[1] = stride, 1
	return strides
}
