use super::{
    AWKWARD, Change, CheckResult, LONG, ROOMY, Replicas, SHORT, Text, change, outlast_short, put,
    race, text,
};

pub(super) async fn records_are_written_read_and_deleted(replicas: Replicas) -> CheckResult {
    let [one, other] = replicas.spaces(ROOMY);
    assert_eq!(one.get::<Text>("k").await?, None);
    change(&one, "k", Change::Edit(text("unborn"))).await?;
    change(&one, "never", Change::Delete).await?;
    assert_eq!(one.get::<Text>("k").await?, None);

    assert!(one.insert("k", &text("first"), LONG).await?);
    assert!(!other.insert("k", &text("second"), LONG).await?);
    assert_eq!(other.get("k").await?, Some(text("first")));

    let large = text("x".repeat(1 << 20));
    change(&other, "k", Change::Edit(large.clone())).await?;
    assert!(one.get("k").await? == Some(large), "a large value changed");

    change(&one, "k", Change::Delete).await?;
    assert_eq!(other.get::<Text>("k").await?, None);
    Ok(())
}

pub(super) async fn records_expire(replicas: Replicas) -> CheckResult {
    let [one, other] = replicas.spaces(ROOMY);
    put(&one, "edited", "old", SHORT).await?;
    change(&one, "edited", Change::Edit(text("new"))).await?;
    put(&one, "renewed", "old", SHORT).await?;
    put(&one, "renewed", "new", LONG).await?;
    put(&one, "shortened", "old", LONG).await?;
    put(&one, "shortened", "new", SHORT).await?;
    outlast_short().await;

    assert_eq!(other.get::<Text>("edited").await?, None);
    assert_eq!(other.get::<Text>("shortened").await?, None);
    assert!(other.insert("shortened", &text("again"), LONG).await?);
    assert_eq!(other.get("renewed").await?, Some(text("new")));
    Ok(())
}

pub(super) async fn updates_are_atomic(replicas: Replicas) -> CheckResult {
    let spaces = replicas.spaces(ROOMY);
    let appended = race(&spaces, 50, |space, _| async move {
        let append = |old: Option<Text>| {
            let new = old.map(|old| old.0).unwrap_or_default() + "x";
            (Change::Put(text(&new), LONG.into()), new.len())
        };
        space.update("k", append).await
    });
    let mut lengths = appended.await.into_iter().collect::<Result<Vec<_>, _>>()?;
    lengths.sort_unstable();
    assert_eq!(lengths, Vec::from_iter(1..=50));
    assert_eq!(spaces[0].get("k").await?, Some(text("x".repeat(50))));
    Ok(())
}

pub(super) async fn one_rival_inserts_and_one_takes(replicas: Replicas) -> CheckResult {
    let spaces = replicas.spaces(ROOMY);
    let inserted = race(&spaces, 20, |space, n| async move {
        space.insert("k", &text(n), LONG).await.unwrap().then(|| text(n))
    });
    let inserted: Vec<_> = inserted.await.into_iter().flatten().collect();
    assert_eq!(inserted.len(), 1);

    let taken = race(&spaces, 20, |space, _| async move { space.take::<Text>("k").await.unwrap() });
    assert_eq!(Vec::from_iter(taken.await.into_iter().flatten()), inserted);
    Ok(())
}

pub(super) async fn names_stay_text(replicas: Replicas) -> CheckResult {
    let spaces = replicas.awkward_spaces();
    let value = |n: usize, key: &str| text(format!("{n}{key}"));
    for (n, space) in spaces.iter().enumerate() {
        for key in AWKWARD {
            assert!(space.insert(key, &value(n, key), LONG).await?, "{key:?} is in {space:?}");
            assert_eq!(space.add(key, 1, LONG).await?.total, 1, "{key:?} in {space:?}");
        }
    }
    for (n, space) in spaces.iter().enumerate() {
        for key in AWKWARD {
            assert_eq!(space.get(key).await?, Some(value(n, key)));
        }
    }
    Ok(())
}
