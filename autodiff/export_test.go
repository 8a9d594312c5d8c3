package autodiff

// ForgetWarnings lets a test that runs twice get its warning again.
func ForgetWarnings() { warnedSites.Clear() }
