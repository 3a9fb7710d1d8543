mod callers;
mod counting;
mod only;
mod outages;
mod redis;
mod support;
mod transports;
