//! Formats beyond ASCII.

use super::*;

#[tokio::test]
async fn international_names_are_checked() {
    for (format, good, bad) in [
        ("idn-email", "jörg@köln.example", "jörg"),
        ("idn-hostname", "köln.example", "-köln .example"),
    ] {
        let properties = json!({ "it": { "type": "string", "format": format } });
        let server = dynamic(json!({ "type": "object", "properties": properties }));
        assert!(outcome(&server, json!({ "it": good })).await.is_ok());
        assert!(outcome(&server, json!({ "it": bad })).await.unwrap_err().contains(format));
    }
}

#[tokio::test]
async fn a_url_is_taken_as_a_browser_shows_it() {
    let url = Depths::of::<url::Url>();
    let encoded = r#""https://example.org/wiki/K%C3%B6ln""#;
    url.assert_reads(r#""https://example.org/wiki/Köln""#, encoded).await;
    url.assert_reads(r#""https://köln.example/""#, r#""https://xn--kln-sna.example/""#).await;
    url.assert_keeps(r#""https://[::1]/a#ids[]=1|2""#).await;
    for link in [
        "https://a.org/?q=100%",
        "https://a.org/#/a#b",
        r#"https://a.org/?q={"a":1}"#,
        "https://a.org/my file.pdf",
        "https://me@b.org:pw@a.org/",
        "file:///my file",
        "mailto:a@b.org?subject=a b",
    ] {
        let parsed = url::Url::parse(link).unwrap();
        url.assert_reads(&json!(link).to_string(), &json!(parsed).to_string()).await;
    }
    url.assert_refuses(r#""wiki/Köln""#, "", "uri").await;

    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Link(#[schemars(url)] String);
    for text in [
        r#""no url""#,
        r#""Note: none""#,
        r#""https://a.org/\n""#,
        r#""https://a b/""#,
        r#""https://[bad/""#,
    ] {
        Depths::of::<Link>().assert_refuses(text, "", "uri").await;
    }
}
