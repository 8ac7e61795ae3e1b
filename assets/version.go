package assets

// Version is the version of Muster.
const Version = "0.1.0"
