package wire

// AccountHeaders say on whose account a request is made.
var AccountHeaders = []string{"Authorization", "Openai-Organization", "Openai-Project"}
