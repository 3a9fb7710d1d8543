mod access;
mod calls;
mod finding;
mod http;
mod listing;
mod real_tool;
mod support;
