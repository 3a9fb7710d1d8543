mod callers;
mod counting;
mod outages;
mod redis;
mod support;
mod test_store;
mod transports;
