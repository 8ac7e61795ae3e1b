package assets

// Version is the version of Muster, as in FyneApp.toml.
const Version = "0.1.0"
