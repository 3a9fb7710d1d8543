//! Who is told apart, and what happens when there are too many.

use tokio::time::advance;
use toolgrain_core::{Identity, testing::Client};
use toolgrain_plugins::RateLimit;
use toolgrain_tests::{
    direct::Reports,
    test_store::{Condition, TestStore},
};

use super::support::*;

#[tokio::test]
async fn a_subject_has_one_allowance_with_any_client() {
    let server = protected(RateLimit::per_hour(3)).build().unwrap();
    let ada = |app| Client::new(server.clone()).identity(Identity::new("ada").with_client(app));
    assert_eq!(admitted(&ada("editor"), 2).await, 2);
    assert_eq!(admitted(&ada("chat"), 2).await, 1);
    assert_eq!(admitted(&user(&server, "bob"), 5).await, 3);
}

#[tokio::test]
async fn anonymous_callers_share_an_allowance_apart_from_every_subject() {
    let server = protected(RateLimit::per_hour(3)).build().unwrap();
    assert_eq!(admitted(&from_address(&server, "a"), 2).await, 2);
    assert_eq!(admitted(&from_address(&server, "b"), 2).await, 1);
    for subject in ["anonymous", ""] {
        assert_eq!(admitted(&user(&server, subject), 5).await, 3);
    }
}

#[tokio::test]
async fn a_key_tells_callers_apart_and_is_never_a_subject() {
    let server = protected(by_address(RateLimit::per_hour(2))).build().unwrap();
    for name in ["ada", "bob"] {
        assert_eq!(admitted(&from_address(&server, name), 3).await, 2);
        assert_eq!(admitted(&user(&server, name), 3).await, 2);
    }
    let refused = refusal(&from_address(&server, "ada")).await.unwrap();
    assert!(refused.to_string().contains("for each address"), "{refused}");
    assert_eq!(refused.data().unwrap()["per"], "address");
}

#[tokio::test]
async fn any_text_is_a_short_plain_name_in_the_store() {
    let store = TestStore::default();
    let server = protected(by_address(RateLimit::per_hour(1))).store(store.clone());
    let server = server.build().unwrap();
    let long = "x".repeat(100_000);
    for text in ["", "\0\r\n{*}", "żółć 🦀", &format!("{long}a"), &format!("{long}b")] {
        assert_eq!(admitted(&from_address(&server, text), 2).await, 1);
        assert_eq!(admitted(&user(&server, text), 2).await, 1);
    }
    let names = store.take_tries();
    assert_eq!(names.len(), 20);
    for name in names {
        assert!(name.len() < 40 && name.bytes().all(|it| it.is_ascii_graphic()), "{name:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn past_max_callers_old_and_new_callers_are_served_and_limited() {
    for condition in [Condition::Up, Condition::Down] {
        let (store, reports) = (TestStore::default(), Reports::default());
        store.set(condition);
        let limit = RateLimit::per_minute(3).max_callers(2);
        let server = protected(limit).store(store).on_error(reports.sink()).build().unwrap();
        for known in ["ada", "bob"] {
            assert_eq!(admitted(&user(&server, known), 1).await, 1);
        }
        for new in 0..10 {
            assert_eq!(admitted(&user(&server, &format!("new {new}")), 5).await, 3);
        }
        assert_eq!(admitted(&user(&server, "ada"), 5).await, 2);

        let is_full = |text: &String| text.contains("`max_callers`, 2");
        let full_reports = || reports.take().into_iter().map(|it| it.text).filter(is_full).count();
        assert_eq!(full_reports(), 1, "{condition:?}");
        advance(MINUTE).await;
        assert_eq!(admitted(&user(&server, "eve"), 5).await, 3);
        assert_eq!(full_reports(), 0, "{condition:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_flood_of_keys_is_bounded_and_takes_no_room_from_subjects() {
    let limit = by_address(RateLimit::per_minute(1)).max_callers(10);
    let server = protected(limit).on_error(|_| {}).build().unwrap();
    let mut total = 0;
    for address in 0..6000 {
        total += admitted(&from_address(&server, &address.to_string()), 1).await;
    }
    assert!((3000..=10 + 4096).contains(&total), "{total}");
    for subject in 0..20 {
        assert_eq!(admitted(&user(&server, &subject.to_string()), 2).await, 1);
    }
}
