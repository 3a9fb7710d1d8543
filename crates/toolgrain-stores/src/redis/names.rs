//! The names of keys and channels in Redis. The `1` in them is the layout's version.
//!
//! A space has no braces and no pattern characters, so the text that follows it cannot pose as
//! another space's.

use toolgrain_core::store::Key;

/// The keys of `store.lua`, in its order.
pub(super) fn script_keys(space: &str) -> [String; 5] {
    let key = |part| format!("toolgrain:1:{{{space}}}:{part}");
    let records = record(Key { space, name: "" });
    [key("expiries"), key("deadlines"), key("sizes"), key("bytes"), records]
}

pub(super) fn record(Key { space, name }: Key<'_>) -> String {
    format!("toolgrain:1:{{{space}}}:value:{name}")
}

/// It names the database, since all of a Redis's databases share its channels.
pub(super) fn channel(database: i64, Key { space, name }: Key<'_>) -> String {
    format!("toolgrain:1:{database}:{{{space}}}:{name}")
}

pub(super) fn parse_channel(channel: &str) -> Option<Key<'_>> {
    let (space, name) = channel.split_once('{')?.1.split_once("}:")?;
    Some(Key { space, name })
}
