//! The payloads. Each is made once and copied for a call, as from an application's cache.

use std::sync::LazyLock;

use crate::{Address, Item, Items, Line, Order, Orders, Status};

pub const SMALL_TEXT: usize = 100;
pub const LARGE_TEXT: usize = 64 * 1024;
pub const LARGE_IMAGE: usize = 1024 * 1024;
pub const MANY_ITEMS: usize = 1000;

/// The URI and the length of each fixed resource.
pub const RESOURCES: [(&str, usize); 2] =
    [("notes://small", SMALL_TEXT), ("notes://large", LARGE_TEXT)];

const ENGLISH: &str = "the harbour was quiet when she came down to meet a ferry and nobody on that \
    pier could say why it had turned back before morning although weather seemed fair enough for crossing";
const WORLD: &str =
    "größer déjà niño Привет мир 東京 の 天気 は 晴れ 你好 世界 안녕하세요 γειά مرحبا 🙂";

/// A fixed sequence with no period short enough for a branch predictor to learn.
fn noise() -> impl Iterator<Item = usize> {
    let step =
        |n: &u64| Some(n.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407));
    std::iter::successors(Some(1), step).map(|n| (n >> 33) as usize)
}

/// Sentences with a newline or a quotation mark about every 40 bytes.
fn compose(vocabulary: &str, length: usize) -> String {
    let words: Vec<_> = vocabulary.split(' ').collect();
    let mut text = String::new();
    for n in noise() {
        let word = words[n % words.len()];
        let piece = match (n >> 16) % 32 {
            0 => format!("\"{word}\" "),
            1..=3 => format!("{word}.\n"),
            4 | 5 => format!("{word}, "),
            _ => format!("{word} "),
        };
        if text.len() + piece.len() > length {
            break;
        }
        text += &piece;
    }
    let padding = ".".repeat(length - text.len());
    text + &padding
}

pub fn prose(length: usize) -> String {
    static PROSE: LazyLock<String> = LazyLock::new(|| compose(ENGLISH, LARGE_TEXT));
    match PROSE.get(..length) {
        Some(start) => start.to_owned(),
        None => PROSE.chars().cycle().take(length).collect(),
    }
}

/// Sentences of about `length` bytes that differ from each other, but share their words.
pub fn descriptions(length: usize) -> impl Iterator<Item = String> {
    let text = prose(LARGE_TEXT);
    noise().map(move |n| text[n % (LARGE_TEXT - length)..][..length].replace(['"', '\n'], " "))
}

pub fn page(length: usize) -> String {
    format!("<!doctype html>{}", prose(length))
}

pub fn non_ascii(length: usize) -> String {
    compose(WORLD, length)
}

pub fn image(length: usize) -> &'static [u8] {
    static IMAGE: LazyLock<Vec<u8>> =
        LazyLock::new(|| noise().map(|n| n as u8).take(LARGE_IMAGE).collect());
    &IMAGE[..length]
}

/// For libraries that leave the encoding to their user: by the encoder that Toolgrain uses.
pub fn image_base64(length: usize) -> String {
    base64_simd::STANDARD.encode_to_string(image(length))
}

pub fn items(count: usize) -> Items {
    static ITEMS: LazyLock<Vec<Item>> = LazyLock::new(|| {
        let item = |(id, n): (u32, usize)| Item {
            id,
            name: format!("Item number {}", n % 100_000),
            // Quarters are exact in binary, so every library reads and writes the same number.
            price: (n % 4000) as f64 / 4.0,
            tags: vec!["stock".into(), format!("aisle-{}", n % 40)],
        };
        (0..).zip(noise()).take(MANY_ITEMS).map(item).collect()
    });
    Items { items: ITEMS.iter().cycle().take(count).cloned().collect() }
}

pub fn orders(count: usize) -> Orders {
    let line = |n: usize| Line {
        sku: format!("SKU-{:06}", n % 1_000_000),
        quantity: (n % 99 + 1) as u8,
        gift: n.is_multiple_of(7),
    };
    let order = |n: usize| Order {
        number: n as u64,
        status: [Status::Open, Status::Paid, Status::Shipped][n % 3],
        address: Address { street: format!("{} Harbour Road", n % 300), country: "NZ".into() },
        lines: (0..=n % 4).map(|shift| line(n >> shift)).collect(),
        note: n.is_multiple_of(5).then(|| prose(SMALL_TEXT)),
    };
    Orders { orders: noise().take(count).map(order).collect() }
}
