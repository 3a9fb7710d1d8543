//! The three methods, and the resources behind them.

use serde_json::{Value, json};
use toolgrain_core::{ErrorCode, Revision, testing::Client};
use toolgrain_plugins::SkillFolder;

use super::support::*;

#[tokio::test]
async fn an_entry_has_the_front_matter_and_each_files_digest() {
    let client =
        client(folder([("refunds/SKILL.md", &manifest("refunds")), ("refunds/abc.txt", "abc")]));
    let entry = list(&client).await[0].take();
    assert_eq!(entry["frontmatter"], json!({ "name": "refunds", "description": "Does refunds." }));
    assert_eq!(uris(&entry["resources"]), ["skill://refunds/SKILL.md", "skill://refunds/abc.txt"]);
    // The test vector of FIPS 180-2.
    let digest = "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(
        entry["resources"][1],
        json!({ "uri": "skill://refunds/abc.txt", "digest": digest, "size": 3 })
    );

    let one = at(&client, "skills/get", "skill://refunds/SKILL.md").await.unwrap();
    assert_eq!(
        (&one["skill"], &one["cacheScope"], &one["ttlMs"]),
        (&entry, &json!("public"), &json!(0))
    );
    let listed =
        client.request("resources/list", json!({})).await.unwrap().result["resources"].take();
    let expected = json!([{
        "uri": entry["uri"], "name": "refunds", "description": "Does refunds.", "mimeType": "text/markdown",
    }]);
    assert_eq!(listed, expected);
    assert_eq!(list(&client.revision(Revision::V2025_11_25)).await[0], entry);
}

#[tokio::test]
async fn any_file_is_read_whole_under_the_uri_that_lists_it() {
    let files = [
        ("Q&A #1?.md", &b"text"[..], "text/markdown", "text"),
        ("{größe} 100%.ts", b"let a\r\n", "text/plain", "let a\r\n"),
        ("a\\b/logo.png", b"\x89PNG", "image/png", "iVBORw=="),
        ("empty", b"", "text/plain", ""),
        ("template/SKILL.md", b"no front matter", "text/markdown", "no front matter"),
    ];
    for (path, content, mime_type, sent) in files {
        let both = [("SKILL.md", manifest("odd").into_bytes()), (path, content.to_vec())];
        let client = client(SkillFolder::from_files(both));
        let entry = list(&client).await[0].take();
        let uri = uris(&entry["resources"]).into_iter().find(|uri| entry["uri"] != *uri).unwrap();
        let read = client.read(uri).await.unwrap().result["contents"][0].take();
        assert_eq!(read["mimeType"], mime_type, "{path}");
        assert_eq!(read.get("text").unwrap_or(&read["blob"]), sent, "{path}");
    }
}

#[tokio::test]
async fn a_directory_gives_its_direct_children() {
    let client = client(folder([
        ("README.md", "Of no skill."),
        ("shop/refunds/SKILL.md", &manifest("refunds")),
        ("shop/refunds/old forms/a.txt", "a"),
        ("shop/refunds/old forms/deep/b.txt", "b"),
        ("shop/refunds/old forms/deep/c.txt", "c"),
    ]));
    let read = async |uri| at(&client, "resources/directory/read", uri).await;
    let root = read("skill://shop/refunds").await.unwrap();
    assert_eq!(
        uris(&root["resources"]),
        ["skill://shop/refunds/SKILL.md", "skill://shop/refunds/old%20forms"]
    );
    let children = json!([
        { "uri": "skill://shop/refunds/old%20forms/a.txt", "name": "a.txt", "mimeType": "text/plain", "size": 1 },
        { "uri": "skill://shop/refunds/old%20forms/deep", "name": "deep", "mimeType": "inode/directory" },
    ]);
    for uri in ["skill://shop/refunds/old%20forms", "skill://shop/%72efunds/old forms/"] {
        assert_eq!(read(uri).await.unwrap()["resources"], children);
    }
    for uri in [
        "skill://shop/refunds/SKILL.md",
        "skill://shop/refunds/old",
        "skill://shop/refunds/..",
        "skill://",
        "",
        "%",
    ] {
        assert_eq!(read(uri).await.unwrap_err().code(), ErrorCode::INVALID_PARAMS, "{uri}");
    }
    for uri in ["skill://shop/refunds", "skill://shop/refunds/old%20forms/a.txt", "", "%"] {
        let no_skill = at(&client, "skills/get", uri).await.unwrap_err();
        assert_eq!(no_skill.code(), ErrorCode::INVALID_PARAMS);
    }
    assert!(client.read("skill://README.md").await.is_err());
}

#[tokio::test]
async fn a_skill_inside_another_is_listed_too_and_both_have_its_files() {
    let client = client(folder([
        ("shop/SKILL.md", &manifest("shop")),
        ("shop/refunds/SKILL.md", &manifest("refunds").replace('\n', "\r\n")),
        ("shop/refunds/a.txt", "a"),
        ("shop/template/SKILL.md", &manifest("your-skill")),
    ]));
    let skills = list(&client).await;
    assert_eq!(uris(&skills), ["skill://shop/SKILL.md", "skill://shop/refunds/SKILL.md"]);
    let outer_files = skills[0]["resources"].as_array().unwrap();
    assert_eq!(skills[1]["resources"], json!(outer_files[1..3]));
    let inner = client.read("skill://shop/refunds/SKILL.md").await.unwrap();
    assert_eq!(inner.text(), manifest("refunds"));
    let folder = at(&client, "resources/directory/read", "skill://shop/refunds").await.unwrap();
    assert_eq!(uris(&folder["resources"]), uris(&skills[1]["resources"]));
}

#[tokio::test]
async fn both_lists_come_in_pages() {
    let client = Client::new(builder(["a", "b", "c"].map(skill)).page_size(1).build().unwrap());
    let gather = async |method, key: &str| {
        let (mut all, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let params = json!({ "uri": "skill://a", "cursor": cursor });
            let mut page = client.request(method, params).await.unwrap().result;
            all.push(uris(&page[key]).concat());
            cursor = page["nextCursor"].take();
            if cursor.is_null() {
                return all;
            }
        }
    };
    let skills = ["skill://a/SKILL.md", "skill://b/SKILL.md", "skill://c/SKILL.md"];
    assert_eq!(gather("skills/list", "skills").await, skills);
    assert_eq!(
        gather("resources/directory/read", "resources").await,
        [skills[0], "skill://a/forms"]
    );
    let refused = client.request("skills/list", json!({ "cursor": "made up" })).await.unwrap_err();
    assert_eq!(refused.code(), ErrorCode::INVALID_PARAMS);
}

#[tokio::test]
async fn large_entries_fill_a_page_sooner() {
    let large = |name| {
        let notes = "x".repeat(3 << 20);
        let text =
            format!("---\nname: {name}\ndescription: Long.\nmetadata:\n  notes: {notes}\n---\n");
        folder([("SKILL.md", &text)])
    };
    let client = Client::new(builder(["a", "b", "c"].map(large)).build().unwrap());
    let first = client.request("skills/list", json!({})).await.unwrap().result;
    assert_eq!(uris(&first["skills"]), ["skill://a/SKILL.md", "skill://b/SKILL.md"]);
    let params = json!({ "cursor": first["nextCursor"] });
    let last = client.request("skills/list", params).await.unwrap().result;
    assert_eq!(uris(&last["skills"]), ["skill://c/SKILL.md"]);
    assert_eq!(last.get("nextCursor"), None);
}
