//! No spelling of a URI reaches content that its plain spelling is refused.

use std::path::Path;

use fastrand::Rng;
use schemars::JsonSchema;
use serde::Deserialize;
use toolgrain_core::{Args, Resource};
use uuid::Uuid;

use crate::{
    support::*,
    uri_access::{guarded, only_for, serving, user},
};

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "`limit` only has to be accepted")]
struct Address {
    path: Option<String>,
    id: Option<i64>,
    ratio: Option<f64>,
    uuid: Option<Uuid>,
    open: Option<bool>,
    tag: Option<String>,
    limit: Option<u8>,
}

/// Answers with the plain URI of the content that a store would find for these variables.
async fn locate(Args(address): Args<Address>) -> String {
    match address {
        Address { path: Some(path), .. } => {
            let names = Path::new(&path).iter().map(|name| name.to_str().unwrap());
            format!("file://disk/{}", names.collect::<Vec<_>>().join("/"))
        }
        Address { id: Some(id), open: Some(open), .. } => format!("note://{id}/{open}"),
        Address { ratio: Some(ratio), .. } => format!("zoom:{}", ratio + 0.0),
        Address { uuid: Some(uuid), .. } => format!("user:{uuid}"),
        Address { tag, .. } => format!("find:all?tag={}", tag.unwrap_or_default()),
    }
}

const OPEN: [&str; 5] = [
    "file://disk/{+path}{?limit}",
    "note://{id}/{open}{?limit}",
    "zoom:{ratio}",
    "user:{uuid}",
    "find:all{?tag,limit}",
];

/// Each restricted definition, a plain URI that it owns, and an open URI beside that.
const RESTRICTED: [[&str; 3]; 8] = [
    ["file://disk/private/{+path}", "file://disk/private/key", "file://disk/public/key"],
    ["file://disk/a/b/c", "file://disk/a/b/c", "file://disk/a/b/d"],
    ["file://DISK/caf%C3%A9/{x}", "file://disk/café/menu", "file://disk/cafè/menu"],
    ["file://disk/ann@x:1+1&{x}", "file://disk/ann@x:1+1&2", "file://disk/bob@x:1+1&2"],
    ["note://0/true", "note://0/true", "note://1/true"],
    ["zoom:1.5", "zoom:1.5", "zoom:2.5"],
    [
        "user:67e55044-10b1-426f-9247-bb680e5fe0c8",
        "user:67e55044-10b1-426f-9247-bb680e5fe0c8",
        "user:77e55044-10b1-426f-9247-bb680e5fe0c8",
    ],
    ["find:all?tag=pay/2", "find:all?tag=pay/2", "find:all?tag=fun/2"],
];

fn respell(uri: &str, random: &mut Rng) -> String {
    const INSERTS: [&str; 14] =
        ["/", "/.", "./", "x/../", "%2F", "0", ".0", "e0", "+", "-", "%20", "25", "&", "limit=1&"];
    const ENDINGS: [&str; 10] =
        ["/", "?", "#", "?#", "#x", "?limit=1", "&limit=1", "0", "e0", "00000000000000000001"];
    let (at, letter) = random.choice(uri.char_indices().collect::<Vec<_>>()).unwrap();
    let (before, after) = (&uri[..at], &uri[at + letter.len_utf8()..]);
    let escaped: String = letter.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect();
    match random.u8(..6) {
        0 => format!("{before}{escaped}{after}"),
        1 => format!("{before}{}{after}", escaped.to_lowercase()),
        2 => format!("{before}{}{after}", letter.to_ascii_uppercase()),
        3 => format!("{before}{}{letter}{after}", random.choice(INSERTS).unwrap()),
        4 => format!("{before}{}", uri[at..].replacen('/', "//", 1).replace('-', "")),
        _ => format!("{uri}{}", random.choice(ENDINGS).unwrap()),
    }
}

#[tokio::test]
async fn no_spelling_reaches_content_that_the_plain_uri_is_refused() {
    let restrictions: [fn(&'static str) -> Resource; 2] = [guarded, |uri| only_for("root", uri)];
    let mut random = Rng::with_seed(11);
    for restrict in restrictions {
        let open = OPEN.map(|template| Resource::template(template, "open", locate));
        let restricted = RESTRICTED.map(|[definition, ..]| restrict(definition));
        let ann = user(&client(serving(open.into_iter().chain(restricted))), "ann");
        let mut served = 0;
        for [_, refused, allowed] in RESTRICTED {
            ann.read(refused).await.unwrap_err();
            assert_eq!(ann.read(allowed).await.unwrap().text(), allowed);
            for plain in [refused, allowed].repeat(250) {
                let edits = 0..random.u8(1..4);
                let uri = edits.fold(plain.to_owned(), |uri, _| respell(&uri, &mut random));
                let Ok(reply) = ann.read(&uri).await else { continue };
                let content = reply.text();
                let is_refused = RESTRICTED.iter().any(|row| row[..2].contains(&content.as_str()));
                assert!(!is_refused, "{uri} reached {content}");
                served += 1;
            }
        }
        assert!(served > 500, "only {served} spellings were served");
    }
}
