//! One spelling for the URLs that `url::Url` reads as equal. That crate would add some twenty
//! others to every user's build.

use std::net::Ipv6Addr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

/// What `Url` encodes in some part of a URL. So is anything beyond ASCII.
const ENCODED: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'\'').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}');

/// The schemes that always have a host, and their default ports.
const WEB_SCHEMES: [(&str, u16); 5] =
    [("http", 80), ("https", 443), ("ws", 80), ("wss", 443), ("ftp", 21)];

pub(super) fn normalize(text: &str) -> Option<String> {
    let (scheme, rest) = text.trim_matches(|it| it <= ' ').split_once(':')?;
    let [scheme, rest] = [scheme, rest].map(|part| part.replace(['\t', '\n', '\r'], ""));
    let scheme = scheme.to_ascii_lowercase();
    let (place, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let default_port = WEB_SCHEMES.iter().find(|(name, _)| *name == scheme).map(|(_, port)| *port);
    let place = match default_port {
        Some(_) => format!("//{}", place.replace('\\', "/").trim_start_matches('/')),
        None if scheme == "file" => place.replace('\\', "/").replacen("//localhost/", "///", 1),
        None if place.starts_with('/') || scheme == "mailto" || scheme == "urn" => place.to_owned(),
        // A key such as `Env:prod` is more likely the program's own than a URL.
        None => return None,
    };
    let (authority, path) = match place.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None => ("", place.as_str()),
    };
    let (user, address) = authority.rsplit_once('@').unwrap_or(("", authority));
    let with_port = address.rsplit_once(':').filter(|_| !address.ends_with(']'));
    let (host, port) = with_port.unwrap_or((address, ""));
    let (user, port) = (user.trim_end_matches(':'), port.parse().ok().or(default_port));
    let is_opaque = default_port.is_none() && !path.starts_with('/');
    let path = if is_opaque { path.to_owned() } else { without_dots(path) };
    let url = format!("{scheme}://{user}@{}:{port:?}{path}{query}", normal_host(host));
    Some(utf8_percent_encode(&url, ENCODED).collect())
}

fn without_dots(path: &str) -> String {
    let mut kept = Vec::new();
    let mut segments = path.split('/').skip(1).peekable();
    while let Some(segment) = segments.next() {
        match segment.to_ascii_lowercase().replace("%2e", ".").as_str() {
            ".." => _ = kept.pop(),
            "." => {}
            _ => {
                kept.push(segment);
                continue;
            }
        }
        if segments.peek().is_none() {
            kept.push("");
        }
    }
    format!("/{}", kept.join("/"))
}

fn normal_host(host: &str) -> String {
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<Ipv6Addr>() {
        return address.to_string();
    }
    let host = percent_decode_str(host).decode_utf8_lossy().to_lowercase();
    let labels = host.split('.').map(|label| {
        label.strip_prefix("xn--").and_then(from_punycode).unwrap_or_else(|| label.to_owned())
    });
    labels.collect::<Vec<_>>().join(".")
}

/// Decodes a label by RFC 3492, whose parameters these numbers are.
fn from_punycode(label: &str) -> Option<String> {
    const MAX_LABEL_BYTES: usize = 63;
    let (plain, coded) = label.rsplit_once('-').unwrap_or(("", label));
    let mut letters: Vec<_> = (label.len() <= MAX_LABEL_BYTES).then_some(plain)?.chars().collect();
    let mut digits = coded.chars().map(|it| Some((it.to_digit(36)? + 26) % 36)).peekable();
    let (mut code, mut at, mut bias, mut damping) = (128_u32, 0_u32, 72_u32, 700);
    while digits.peek().is_some() {
        let (start, mut weight) = (at, 1_u32);
        for step in 1_u32.. {
            let (digit, threshold) =
                (digits.next()??, (36 * step).saturating_sub(bias).clamp(1, 26));
            at = at.checked_add(digit.checked_mul(weight)?)?;
            if digit < threshold {
                break;
            }
            weight = weight.checked_mul(36 - threshold)?;
        }
        let count = letters.len() as u32 + 1;
        let mut delta = (at - start) / damping;
        (delta, bias, damping) = (delta + delta / count, 0, 2);
        while delta > 455 {
            (delta, bias) = (delta / 35, bias + 36);
        }
        bias += 36 * delta / (delta + 38);
        (code, at) = (code.checked_add(at / count)?, at % count);
        letters.insert(at as usize, char::from_u32(code)?);
        at += 1;
    }
    Some(letters.into_iter().collect())
}
