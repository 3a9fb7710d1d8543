//! What real hosts and models send, and what they refuse to be shown.

mod arguments;
mod names;
mod published;
mod results;
