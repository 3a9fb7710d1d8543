use super::{CheckResult, LONG, ROOMY, Replicas, SHORT, outlast_short, race};

pub(super) async fn additions_are_atomic(replicas: Replicas) -> CheckResult {
    let spaces = replicas.spaces(ROOMY);
    let added =
        race(&spaces, 500, |space, _| async move { space.add("k", 1, LONG).await.unwrap().total });
    let mut totals = added.await;
    totals.sort_unstable();
    assert_eq!(totals, Vec::from_iter(1..=500));

    assert_eq!(spaces[0].add("k", -501, LONG).await?.total, -1);
    spaces[0].add("k", i32::MAX, LONG).await?;
    assert_eq!(spaces[1].add("k", i32::MAX, LONG).await?.total, 2 * i64::from(i32::MAX) - 1);
    Ok(())
}

pub(super) async fn counters_keep_their_first_expiry(replicas: Replicas) -> CheckResult {
    let [one, other] = replicas.spaces(ROOMY);
    one.add("short", 5, SHORT).await?;
    let first = one.add("long", 5, LONG).await?;
    assert!(LONG / 2 < first.expires_in && first.expires_in <= LONG, "{first:?}");
    outlast_short().await;

    assert_eq!(other.add("short", 1, LONG).await?.total, 1);
    let second = other.add("long", 1, 2 * LONG).await?;
    assert_eq!(second.total, 6);
    assert!(LONG / 2 < second.expires_in && second.expires_in < first.expires_in, "{second:?}");
    Ok(())
}
