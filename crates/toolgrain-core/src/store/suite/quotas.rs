use super::{
    Change, CheckResult, LONG, Quota, ROOMY, Replicas, SHORT, Space, StoreError, Text, change,
    outlast_short, put, race, text,
};

pub(super) async fn records_past_the_quota_are_refused(replicas: Replicas) -> CheckResult {
    let quota = Quota { records: 2, ..ROOMY };
    let [one, other] = replicas.spaces(quota);
    put(&one, "record", "kept", LONG).await?;
    one.add("counter", 1, LONG).await?;

    let refused = put(&other, "third", "", LONG).await;
    assert!(matches!(refused, Err(StoreError::TooManyRecords { limit: 2, .. })), "{refused:?}");
    let refused = other.add("third", 1, LONG).await;
    assert!(matches!(refused, Err(StoreError::TooManyRecords { limit: 2, .. })), "{refused:?}");
    assert_eq!(other.get::<Text>("third").await?, None);

    // What is there stays and can change, and another concern has room of its own.
    assert_eq!(other.get("record").await?, Some(text("kept")));
    put(&other, "record", "kept and longer", LONG).await?;
    assert_eq!(other.add("counter", 1, LONG).await?.total, 2);
    let neighbour = Space::new(replicas.stores[0].clone(), &replicas.server, "neighbour", quota);
    put(&neighbour, "third", "", LONG).await?;

    change(&one, "record", Change::Delete).await?;
    put(&other, "third", "", LONG).await
}

pub(super) async fn bytes_past_the_quota_are_refused(replicas: Replicas) -> CheckResult {
    // A key of one letter and a `Text` take 7 bytes more than the text.
    let sized = |size: usize| "x".repeat(size - 7);
    let is_refused = |put| matches!(put, Err(StoreError::TooManyBytes { limit: 1000, .. }));
    let [one, other] = replicas.spaces(Quota { bytes: 1000, ..ROOMY });
    put(&one, "a", &sized(600), LONG).await?;
    assert!(is_refused(put(&other, "b", &sized(401), LONG).await));
    assert!(is_refused(put(&other, &"b".repeat(400), "", LONG).await));
    put(&other, "b", &sized(400), LONG).await?;

    assert!(is_refused(change(&one, "a", Change::Edit(text(sized(601)))).await));
    assert!(is_refused(one.add("c", 1, LONG).await.map(drop)));
    assert_eq!(one.get("a").await?, Some(text(sized(600))));

    // A record can shrink even under a quota that was lowered, and that frees its bytes.
    let [lowered, _] = replicas.spaces(Quota { records: 1, bytes: 10 });
    put(&lowered, "a", &sized(100), LONG).await?;
    put(&other, "b", &sized(900), LONG).await
}

pub(super) async fn expired_records_make_room(replicas: Replicas) -> CheckResult {
    let roomy = replicas.spaces(ROOMY);
    put(&roomy[0], "live", "kept", LONG).await?;
    let written = race(&roomy, 200, |space, n| async move {
        space.insert(&n.to_string(), &text("x".repeat(100)), SHORT).await
    });
    written.await.into_iter().try_for_each(|inserted| inserted.map(drop))?;
    outlast_short().await;

    // This quota has room only if no expired record still counts toward it.
    let [_, tight] = replicas.spaces(Quota { records: 2, bytes: 100 });
    put(&tight, "new", "", LONG).await?;
    assert_eq!(tight.get("live").await?, Some(text("kept")));
    Ok(())
}

pub(super) async fn rivals_cannot_pass_the_quota(replicas: Replicas) -> CheckResult {
    let spaces = replicas.spaces(Quota { records: 10, ..ROOMY });
    let inserted = race(&spaces, 100, |space, n| async move {
        space.insert(&n.to_string(), &text(""), LONG).await.is_ok()
    });
    assert_eq!(inserted.await.into_iter().filter(|&stored| stored).count(), 10);
    Ok(())
}
