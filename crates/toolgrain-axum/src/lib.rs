//! Serves a Toolgrain Model Context Protocol server from axum or any tower service.
