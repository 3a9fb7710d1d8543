//! The traits and the life cycle of transports for Toolgrain's Model Context Protocol servers.
