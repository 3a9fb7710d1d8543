//! The HTTP rules of Toolgrain's Model Context Protocol servers, for any framework.
