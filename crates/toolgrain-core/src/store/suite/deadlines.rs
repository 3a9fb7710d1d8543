use std::time::Duration;

use super::{
    AWKWARD, Change, CheckResult, LONG, Lifetime, ROOMY, Replicas, SHORT, change, outlast_short,
    put, race, text,
};

fn due_in(delay: Duration) -> Lifetime {
    Lifetime::new(LONG).due_in(delay)
}

pub(super) async fn due_records_are_claimed_earliest_first(replicas: Replicas) -> CheckResult {
    let [one, other] = replicas.spaces(ROOMY);
    put(&one, "never", "", LONG).await?;
    put(&one, "later", "", due_in(LONG / 2)).await?;
    for key in ["c", "a", "b"] {
        put(&one, key, "", due_in(SHORT)).await?;
        tokio::time::sleep(SHORT / 10).await;
    }
    outlast_short().await;

    assert_eq!(replicas.awkward_spaces()[0].claim(9, LONG).await?, [""; 0]);
    assert_eq!(other.claim(0, LONG).await?, [""; 0]);
    assert_eq!(other.claim(2, LONG).await?, ["c", "a"]);
    assert_eq!(one.claim(u32::MAX, LONG).await?, ["b"]);
    assert_eq!(one.claim(9, LONG).await?, [""; 0]);
    Ok(())
}

pub(super) async fn claims_are_atomic(replicas: Replicas) -> CheckResult {
    let spaces = replicas.spaces(ROOMY);
    for key in AWKWARD {
        put(&spaces[0], key, "", due_in(Duration::ZERO)).await?;
    }
    let claims = race(&spaces, 20, |space, _| async move { space.claim(2, LONG).await.unwrap() });
    let (mut claimed, mut expected) = (claims.await.concat(), AWKWARD);
    claimed.sort_unstable();
    expected.sort_unstable();
    assert_eq!(claimed, expected);
    Ok(())
}

pub(super) async fn a_record_returns_after_its_lease(replicas: Replicas) -> CheckResult {
    let [one, other] = replicas.spaces(ROOMY);
    put(&one, "k", "kept", due_in(Duration::ZERO)).await?;
    assert_eq!(one.claim(9, SHORT).await?, ["k"]);
    outlast_short().await;
    assert_eq!(other.claim(9, LONG).await?, ["k"]);
    assert_eq!(other.get("k").await?, Some(text("kept")));
    Ok(())
}

pub(super) async fn a_deadline_follows_its_record(replicas: Replicas) -> CheckResult {
    let [one, other] = replicas.spaces(ROOMY);
    for key in ["deleted", "finished", "postponed", "edited"] {
        put(&one, key, "", due_in(SHORT)).await?;
    }
    change(&one, "deleted", Change::Delete).await?;
    put(&one, "finished", "", LONG).await?;
    put(&one, "postponed", "", due_in(LONG / 2)).await?;
    change(&one, "edited", Change::Edit(text("new"))).await?;
    put(&one, "expired", "", Lifetime::new(SHORT).due_in(Duration::ZERO)).await?;
    outlast_short().await;

    assert_eq!(other.claim(1, LONG).await?, ["edited"]);
    assert_eq!(other.claim(9, LONG).await?, [""; 0]);
    Ok(())
}
