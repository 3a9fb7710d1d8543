//! Whom a token stands for. No two users, and no user and machine, share a subject.

use serde_json::json;

use crate::support::*;

const NO_SUB: &str =
    "the token has no `sub` claim, and its client is not one of the `machine_clients`";
const BAD_SUB: &str = "the token's `sub` claim is empty or is not a string";
const RESERVED_SUB: &str = "the token's `sub` claim has the prefix that is kept for machines";
const CLIENT_CLAIMS: [&str; 4] = ["client_id", "azp", "appid", "cid"];

#[tokio::test]
async fn the_client_is_client_id_or_azp_or_appid_or_cid() {
    let both = Both::start().await;
    for (changes, client) in [
        (json!({"client_id": "a", "azp": "b", "appid": "c", "cid": "d"}), "a"),
        (json!({"azp": "b", "appid": "c", "cid": "d"}), "b"),
        (json!({"appid": "c", "cid": "d"}), "c"),
        (json!({"cid": "d"}), "d"),
    ] {
        assert_eq!(both.verify(changes).await.unwrap().client(), Some(client));
    }
}

#[tokio::test]
async fn a_token_with_no_sub_is_refused() {
    let both = Both::start().await;
    for claim in CLIENT_CLAIMS {
        let changes = json!({"sub": null, claim: "app", "username": "alice"});
        assert_eq!(both.verify(changes).await.unwrap_err(), NO_SUB);
    }
    assert_eq!(both.verify(json!({"sub": null})).await.unwrap_err(), NO_SUB);
}

async fn with_machines() -> Both {
    let mut both = Both::start().await;
    both.jwt = both.jwt.machine_clients(["robot", "cron"]);
    both.introspection = both.introspection.machine_clients(["robot", "cron"]);
    both
}

#[tokio::test]
async fn only_a_listed_client_stands_for_itself() {
    let both = with_machines().await;
    for claim in CLIENT_CLAIMS {
        for client in ["robot", "cron"] {
            let machine = both.verify(json!({"sub": null, claim: client})).await.unwrap();
            assert_eq!(machine.subject(), format!("toolgrain-machine:{client}"));
            assert_eq!(machine.client(), Some(client));
        }
        assert_eq!(both.verify(json!({"sub": null, claim: "app"})).await.unwrap_err(), NO_SUB);
    }
    assert_eq!(both.verify(json!({"client_id": "robot"})).await.unwrap().subject(), "alice");
}

#[tokio::test]
async fn no_sub_gives_a_machines_subject() {
    // A verifier with no machines may share a database with one that has some.
    for both in [Both::start().await, with_machines().await] {
        for sub in ["toolgrain-machine:robot", "Toolgrain-Machine:robot"] {
            let changes = json!({"sub": sub, "client_id": "robot"});
            assert_eq!(both.verify(changes).await.unwrap_err(), RESERVED_SUB);
        }
        for sub in ["robot", "client:robot", "toolgrain-machineé"] {
            assert_eq!(both.verify(json!({"sub": sub})).await.unwrap().subject(), sub);
        }
    }
}

#[tokio::test]
async fn an_unreadable_sub_is_refused_even_from_a_machine() {
    let both = with_machines().await;
    for sub in [json!(""), json!(7), json!(false), json!(["alice"]), json!({"id": "alice"})] {
        let changes = json!({"sub": sub, "client_id": "robot"});
        assert_eq!(both.verify(changes).await.unwrap_err(), BAD_SUB);
    }
}

#[tokio::test]
async fn a_token_of_20_kb_is_accepted() {
    let groups: Vec<_> = (0..400).map(|n| format!("{n:036}")).collect();
    let changes = json!({"groups": groups});
    let token = Signer::new("k").sign(&patched(claims(ISSUER), changes.clone()));
    assert!(token.len() > 20_000);
    Both::start().await.verify(changes).await.unwrap();

    let provider = Provider::start().await;
    provider.vouch(json!({}));
    accepted(&provider.introspection_verifier(), &token).await;
}
