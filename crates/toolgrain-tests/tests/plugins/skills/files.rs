//! Which files of a folder are served.

use std::{fs, path::Path};

use include_dir::include_dir;
use tempfile::TempDir;
use toolgrain_plugins::SkillFolder;

use super::support::*;

fn write(path: impl AsRef<Path>, text: &str) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Holds `skills/refunds`, and a secret beside `skills`.
fn on_disk() -> (TempDir, SkillFolder) {
    let top = tempfile::tempdir().unwrap();
    write(top.path().join("skills/refunds/SKILL.md"), &manifest("refunds"));
    write(top.path().join("secret/key"), "hunter2");
    let folder = SkillFolder::on_disk(top.path().join("skills"));
    (top, folder)
}

#[tokio::test]
async fn a_folder_is_the_same_embedded_and_on_disk_and_has_no_dot_files() {
    let embedded = include_dir!("$CARGO_MANIFEST_DIR/tests/plugins/skills/embedded");
    let expected = list(&client(SkillFolder::on_disk("tests/plugins/skills/embedded"))).await;
    assert_eq!(
        uris(&expected[0]["resources"]),
        ["skill://refunds/SKILL.md", "skill://refunds/forms/letter.txt"]
    );
    for folder in [
        SkillFolder::embedded(&embedded),
        SkillFolder::embedded(embedded.get_dir("refunds").unwrap()),
        SkillFolder::on_disk("./tests/plugins/skills/embedded/refunds/"),
    ] {
        let client = client(folder);
        assert_eq!(list(&client).await, expected);
        assert!(client.read("skill://refunds/.cache/note.txt").await.is_err());
    }
}

#[tokio::test]
async fn what_tools_leave_behind_is_not_served() {
    let (top, folder) = on_disk();
    for path in ["node_modules/other/SKILL.md", "refunds/__pycache__/a.pyc", "refunds/SKILL.md~"] {
        write(top.path().join("skills").join(path), &manifest("other"));
    }
    let skills = list(&client(folder)).await;
    assert_eq!([uris(&skills), uris(&skills[0]["resources"])], [["skill://refunds/SKILL.md"]; 2]);
}

#[tokio::test]
async fn what_is_served_stays_what_its_digest_was_made_of() {
    let (top, folder) = on_disk();
    let client = client(folder);
    write(top.path().join("skills/refunds/SKILL.md"), "Changed.");
    assert_eq!(client.read("skill://refunds/SKILL.md").await.unwrap().text(), manifest("refunds"));
}

#[cfg(unix)]
#[test]
fn no_link_leads_out_of_the_folder_or_to_a_dot_file() {
    for (target, cause) in [
        ("../../secret/key", "leads out of the folder"),
        ("../../secret", "leads out of the folder"),
        (".env", "dot-file"),
        ("../..env", "dot-file"),
        ("..", "loop"),
        ("nothing", "No such file"),
    ] {
        let (top, folder) = on_disk();
        write(top.path().join("skills/refunds/.env"), "hunter2");
        write(top.path().join("skills/..env"), "hunter2");
        std::os::unix::fs::symlink(target, top.path().join("skills/refunds/link")).unwrap();
        let mistakes = mistakes(folder);
        assert!(
            mistakes.contains("refunds/link") && mistakes.contains(cause),
            "{target}: {mistakes}"
        );
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_link_within_the_folder_is_followed() {
    let (top, folder) = on_disk();
    write(top.path().join("skills/shared/tone.md"), "Be kind.");
    write(top.path().join("skills/..data/limits.md"), "Up to 100.");
    for (target, name) in
        [("../shared", "shared"), ("../..data/limits.md", "limits.md"), ("nobody", ".#lock")]
    {
        std::os::unix::fs::symlink(target, top.path().join("skills/refunds").join(name)).unwrap();
    }
    let client = client(folder);
    assert_eq!(client.read("skill://refunds/shared/tone.md").await.unwrap().text(), "Be kind.");
    assert_eq!(client.read("skill://refunds/limits.md").await.unwrap().text(), "Up to 100.");
}

#[cfg(unix)]
#[test]
fn links_that_multiply_are_refused() {
    let (top, folder) = on_disk();
    for level in 0..10 {
        let own = top.path().join(format!("skills/level-{level}"));
        (0..50).for_each(|number| write(own.join(format!("{number}.md")), ""));
        for name in ["left", "right"].into_iter().filter(|_| level < 9) {
            std::os::unix::fs::symlink(format!("../level-{}", level + 1), own.join(name)).unwrap();
        }
    }
    assert!(mistakes(folder).contains("its links lead to more than 50000 files and folders"));
}

#[test]
fn a_skill_past_the_protocols_limits_is_refused() {
    let with_files = |count: usize| {
        let others = (1..count).map(|number| (format!("big/{number}"), String::new()));
        SkillFolder::from_files(others.chain([("big/SKILL.md".into(), manifest("big"))]))
    };
    builder([with_files(512)]).build().unwrap();
    assert!(mistakes(with_files(513)).contains(r#""big/": it has 513 files"#));

    let (top, folder) = on_disk();
    let sparse = fs::File::create(top.path().join("skills/refunds/video.mp4")).unwrap();
    sparse.set_len(1 << 40).unwrap();
    let mistakes = mistakes(folder);
    assert!(mistakes.contains("16 MiB") && mistakes.contains("video.mp4"), "{mistakes}");
}

#[test]
fn a_folder_that_would_serve_nothing_or_too_much_is_refused() {
    let text = manifest("refunds");
    for (folder, cause) in [
        (SkillFolder::on_disk("no/such/folder"), "no/such/folder"),
        (SkillFolder::on_disk("Cargo.toml"), "it is no folder"),
        (folder([("README.md", "")]), "there is no SKILL.md"),
        (folder([("refunds/skill.md", &text)]), "must be named exactly SKILL.md"),
        (folder([("refunds/SKILL.md.txt", &text)]), "must be named exactly SKILL.md"),
        (folder([("../refunds/SKILL.md", &text)]), "stay within the folder"),
    ] {
        let mistakes = mistakes(folder);
        assert!(mistakes.contains(cause), "{mistakes}");
    }
    for inner in [skill("refunds"), folder([("refunds/late/SKILL.md", &manifest("late"))])] {
        assert!(
            builder([skill("refunds"), inner]).build().unwrap_err().to_string().contains("overlap")
        );
    }
}
