//! Reading scanned JSON text and writing JSON, both without a `Value` tree.

use std::{borrow::Cow, io, iter::from_fn};

use bytes::Bytes;
use jsonschema::json::{Array as _, JsonTextNode, Node as _, Object as _};
use jsonschema_value::LazyInstance;
use serde::Serialize;
use serde_json::{Map, Value};

use super::BoxError;

/// A value inside a scanned document.
pub(crate) type Node<'a> = JsonTextNode<'a>;

/// The elements of an array, or the values of an object; none for any other value.
pub(crate) fn children(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let (mut elements, mut members) = (node.as_array().map(|it| it.elements()), members(node));
    from_fn(move || match &mut elements {
        Some(elements) => elements.next(),
        None => members.next().map(|(_, value)| value),
    })
}

/// The members of an object; none for any other value.
pub(crate) fn members(node: Node<'_>) -> impl Iterator<Item = (Cow<'_, str>, Node<'_>)> {
    let mut members = node.as_object().map(|object| object.members());
    from_fn(move || members.as_mut()?.next())
}

/// An object's member. Clients write `null` for what they leave out, so that counts as absent.
pub(crate) fn member<'a>(node: Node<'a>, key: &str) -> Option<Node<'a>> {
    let (_, value) = members(node).find(|(name, _)| name == key)?;
    (!value.is_null()).then_some(value)
}

/// Whether an object has this key, even with `null`.
pub(crate) fn has_member(node: Node<'_>, key: &str) -> bool {
    members(node).any(|(name, _)| name == key)
}

/// Whether the node is `""`. Its `string_length` would decode the whole of a long string.
pub(crate) fn is_empty_string(node: Node<'_>) -> bool {
    text(node) == br#""""#
}

/// The text that a node stands for.
pub(crate) fn text(node: Node<'_>) -> &[u8] {
    match node.lazy_value() {
        LazyInstance::Deferred { bytes, .. } => bytes,
        LazyInstance::Ready(_) => unreachable!("a scan holds only text"),
    }
}

/// As [`text`], but sharing `whole`, of which the node is a scan.
pub(crate) fn slice(whole: &Bytes, node: Node<'_>) -> Bytes {
    whole.slice_ref(text(node))
}

/// A peer's value as a tree, unless it holds so many values that the tree would dwarf its text.
pub(crate) fn small_tree(node: Node<'_>) -> Option<Value> {
    const MAX_VALUES: usize = 50_000;
    fn values(node: Node<'_>) -> usize {
        1 + children(node).map(values).sum::<usize>()
    }
    (values(node) <= MAX_VALUES).then(|| node.to_value().into_owned())
}

/// The text of an object with these members, whose values are copied as they were sent.
pub(crate) fn object_text<'a>(members: impl Iterator<Item = (Cow<'a, str>, Node<'a>)>) -> Bytes {
    let mut out = Writer::new();
    out.raw("{");
    for (name, value) in members {
        out.element().string(&name).raw(":").raw(text(value));
    }
    out.raw("}");
    out.into_bytes()
}

/// The fields of a `json!({..})` literal.
pub(crate) fn object(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

/// Shortens a peer's text to `limit` bytes, so that quoting it cannot inflate a reply or a log.
pub(crate) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", &text[..char_boundary(text, limit)]))
}

/// The length of the longest start of `text` that has at most `limit` bytes.
pub(crate) fn char_boundary(text: &str, limit: usize) -> usize {
    (0..=limit.min(text.len())).rfind(|&end| text.is_char_boundary(end)).unwrap_or(0)
}

/// Serializes a user's value on one line, which stdio and event streams rely on.
pub(crate) fn to_line(value: &impl Serialize) -> Result<String, BoxError> {
    struct OneLine;
    impl serde_json::ser::Formatter for OneLine {
        fn write_raw_fragment<W: ?Sized + io::Write>(
            &mut self,
            out: &mut W,
            raw: &str,
        ) -> io::Result<()> {
            // In valid JSON, a bare line break can only be white space.
            let mut rest = raw.as_bytes();
            while let Some(at) = memchr::memchr2(b'\n', b'\r', rest) {
                out.write_all(&rest[..at])?;
                out.write_all(b" ")?;
                rest = &rest[at + 1..];
            }
            out.write_all(rest)
        }
    }
    let mut bytes = Vec::with_capacity(256);
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, OneLine))?;
    Ok(String::from_utf8(bytes)?)
}

/// Writes JSON straight to bytes, and places the commas.
#[derive(Debug)]
pub(crate) struct Writer(Vec<u8>);

impl Writer {
    pub(crate) fn new() -> Self {
        Self(Vec::with_capacity(960))
    }

    /// Makes room for `bytes` more, and for what closes the message after them.
    pub(crate) fn reserve(&mut self, bytes: usize) {
        self.0.reserve(bytes + 512);
    }

    /// Appends text that is JSON already.
    pub(crate) fn raw(&mut self, json: impl AsRef<[u8]>) -> &mut Self {
        self.0.extend_from_slice(json.as_ref());
        self
    }

    /// Begins an array's next element.
    pub(crate) fn element(&mut self) -> &mut Self {
        if !matches!(self.0.last(), Some(b'{' | b'[')) {
            self.0.push(b',');
        }
        self
    }

    /// Begins an object's next member.
    #[inline]
    pub(crate) fn key(&mut self, name: &'static str) -> &mut Self {
        self.element().raw("\"").raw(name).raw("\":")
    }

    pub(crate) fn string(&mut self, text: &str) -> &mut Self {
        // Escaping takes room for six times its input, which a reply would keep until it is sent.
        const MAX_PIECE_BYTES: usize = 96 << 10;
        if text.len() <= MAX_PIECE_BYTES {
            json_escape_simd::escape_into(text, &mut self.0);
            return self;
        }
        self.reserve(text.len() + text.len() / 8);
        self.raw("\"");
        let (mut rest, mut quoted) = (text, Vec::new());
        while !rest.is_empty() {
            let piece;
            (piece, rest) = rest.split_at(char_boundary(rest, MAX_PIECE_BYTES / 8));
            quoted.clear();
            json_escape_simd::escape_into(piece, &mut quoted);
            self.raw(&quoted[1..quoted.len() - 1]);
        }
        self.raw("\"")
    }

    pub(crate) fn base64(&mut self, data: &[u8]) -> &mut Self {
        self.reserve(base64_simd::STANDARD.encoded_length(data.len()));
        self.raw("\"");
        base64_simd::STANDARD.encode_append(data, &mut self.0);
        self.raw("\"")
    }

    pub(crate) fn integer(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.raw(itoa::Buffer::new().format(number))
    }

    pub(crate) fn value(&mut self, value: &Value) -> &mut Self {
        serde_json::to_writer(&mut self.0, value)
            .expect("a `Value` is JSON, and a `Vec` takes any bytes");
        self
    }

    /// Adds members to the object that is open.
    pub(crate) fn fields<'a>(
        &mut self,
        fields: impl IntoIterator<Item = (&'a String, &'a Value)>,
    ) -> &mut Self {
        for (name, value) in fields {
            self.element().string(name).raw(":").value(value);
        }
        self
    }

    /// As [`fields`](Self::fields), from the text of an object.
    pub(crate) fn members(&mut self, object: &[u8]) -> &mut Self {
        let inner = object.trim_ascii().strip_prefix(b"{").and_then(|it| it.strip_suffix(b"}"));
        match inner.map(<[u8]>::trim_ascii) {
            Some([]) | None => self,
            Some(members) => self.element().raw(members),
        }
    }

    pub(crate) fn array<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        self.raw("[");
        for item in items {
            write(self.element(), item);
        }
        self.raw("]")
    }

    pub(crate) fn into_bytes(self) -> Bytes {
        self.0.into()
    }
}
