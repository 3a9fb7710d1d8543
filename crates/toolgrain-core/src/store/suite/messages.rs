use super::{super::subscribers::Delivery, AWKWARD, CheckResult, ROOMY, Replicas, Text, text};

pub(super) async fn messages_reach_every_replica_in_order(replicas: Replicas) -> CheckResult {
    let [one, other] = replicas.spaces(ROOMY);
    let leaver = other.subscribe::<Text>("news").await?;
    let subscriptions = [one.subscribe("news").await?, other.subscribe("news").await?];
    drop(leaver);

    let messages: Vec<_> = (0..100).map(text).chain([text("x".repeat(1 << 20))]).collect();
    for message in &messages {
        one.publish("news", message).await?;
    }
    for mut subscription in subscriptions {
        for (n, message) in messages.iter().enumerate() {
            let is_next = subscription.recv().await == Delivery::Message(message.clone());
            assert!(is_next, "message {n} is lost, changed or out of order");
        }
    }
    Ok(())
}

pub(super) async fn channels_stay_apart(replicas: Replicas) -> CheckResult {
    let mut channels = Vec::new();
    for space in replicas.awkward_spaces() {
        for name in AWKWARD {
            channels.push((space.subscribe(name).await?, space.clone(), name));
        }
    }
    // A message sent to the wrong channel would arrive ahead of an expected one. The second round
    // catches those that arrive behind the first round's.
    for round in 0..2 {
        for (n, (_, space, name)) in channels.iter().enumerate() {
            space.publish(name, &text(format!("{round} {n}"))).await?;
        }
        for (n, (subscription, ..)) in channels.iter_mut().enumerate() {
            assert_eq!(subscription.recv().await, Delivery::Message(text(format!("{round} {n}"))));
        }
    }
    Ok(())
}

pub(super) async fn a_slow_subscriber_is_told(replicas: Replicas) -> CheckResult {
    let [one, other] = replicas.spaces(ROOMY);
    let mut slow = other.subscribe::<Text>("news").await?;
    let mut quick = other.subscribe("news").await?;
    for n in 0..1100 {
        one.publish("news", &text(n)).await?;
        assert_eq!(quick.recv().await, Delivery::Message(text(n)));
    }
    assert_eq!(slow.recv().await, Delivery::Missed);
    while slow.recv().await != Delivery::Message(text(1099)) {}
    Ok(())
}
