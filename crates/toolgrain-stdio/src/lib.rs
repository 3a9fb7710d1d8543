//! Serves a Toolgrain Model Context Protocol server over stdio or any byte stream.
