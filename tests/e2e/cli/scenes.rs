//! Scenes and sessions, and what is printed of them.

use super::*;

#[test]
fn a_scene_is_created_patched_read_deleted_and_brought_back() {
    let shell = Shell::new();
    assert_eq!(shell.ok(r#"create doc {"text":"a"} --id notes"#), "notes\n");
    let append = r#"patch notes {"/text":"b"} --mode APPEND --agent writer"#;
    assert_eq!(shell.ok(append), "notes is at version 2\n");
    assert_eq!(shell.ok("get notes"), "{\n  \"text\": \"ab\"\n}\n");
    let handle = json!({"id": "notes", "session_id": "default", "schema": "doc", "version": 1});
    assert_eq!(
        shell.json("get notes --version 1"),
        json!({"handle": handle, "revision": 1, "content": {"text": "a"}})
    );
    assert_has(
        &shell.fails("patch notes -1 --expected-version 1"),
        "(VERSION_MISMATCH)",
    );
    assert_has(
        &shell.fails(r#"patch notes {"text":1} --base-version 1"#),
        "writer",
    );

    let other = shell.ok("create chart null");
    assert_eq!(
        shell.ok("list"),
        format!(
            "ID                  VERSION  SCHEMA\nnotes               2        doc\n{}  1        chart\n",
            other.trim()
        )
    );
    assert_eq!(
        shell.json("list --schema doc --revision 1"),
        json!([handle])
    );

    assert_eq!(shell.ok("delete notes"), "deleted notes\n");
    let error = &parse(&shell.fails("get notes --json"))["error"];
    assert_eq!(error["reason"], "SCENE_NOT_FOUND");
    assert_eq!(shell.json("revert notes --version 2")["version"], 4);

    let history = shell.json("history notes --after 1");
    assert_eq!(history[0]["patch"], json!({"/text": "b"}));
    assert_eq!(
        [&history[0]["mode"], &history[0]["agent_id"]],
        ["append", "writer"]
    );
    assert_eq!(history[1]["deleted"], true);
    let table = shell.ok("history notes");
    assert_eq!(table.lines().count(), 5);
    assert_has(&table, r#"Z  writer  append   {"/text":"b"}"#);
}

#[test]
fn a_session_is_forked_reverted_compacted_and_deleted() {
    let shell = Shell::new();
    shell.ok("create counter 1 --id n --session a");
    shell.ok("patch n 2 --session a");
    assert_eq!(shell.json("fork b --revision 1 --session a")["revision"], 1);
    assert_eq!(shell.ok("get n --session b"), "1\n");
    assert_eq!(shell.json("revert --revision 1 --session a")["revision"], 3);
    assert_eq!(shell.ok("get n --session a"), "1\n");
    shell.ok("compact --session a");
    assert_has(
        &shell.fails("get n --version 2 --session a"),
        "HISTORY_COMPACTED",
    );

    assert_has(&shell.ok("sessions"), "\na   3         1       20");
    shell.ok("delete --whole-session --session a");
    assert_has(
        &shell.fails("delete --whole-session --session a"),
        "no session a",
    );
    let sessions = shell.json("sessions");
    assert_eq!(sessions.as_array().unwrap().len(), 1);
    assert_eq!(sessions[0]["session_id"], "b");
    assert_eq!(shell.pipe("", "delete --session b").status.code(), Some(2));
}

#[test]
fn users_text_cannot_command_the_terminal_or_break_a_row() {
    let shell = Shell::new();
    let hostile = "a\u{1b}[2J\nb\u{9b}\u{7f}\u{202e}\rc";
    let content = json!({hostile: hostile});
    let create = format!("create {hostile} - --id x --agent {hostile}");
    succeeded(shell.pipe(content.to_string(), &create));
    shell.ok("create 漢字 0 --id y");

    let mut watch = shell.spawn("watch x --after 0");
    let watched = lines(&mut watch).next().unwrap().unwrap();
    watch.kill().unwrap();
    watch.wait().unwrap();
    let chat = succeeded(shell.pipe(hostile, "stream --chat"));
    let printed = [
        (shell.ok("list"), 3),
        (shell.ok("history x"), 2),
        (shell.ok("get x"), 3),
        (shell.ok("get x --json"), 1),
        (shell.ok("list --json"), 1),
        (shell.fails(&format!("create doc @{hostile}")), 1),
        (watched, 1),
        (chat, 2),
    ];
    for (text, rows) in &printed {
        let is_hazard = |c: char| c != '\n' && (c.is_control() || c == '\u{202e}');
        assert!(!text.contains(is_hazard), "{text:?}");
        assert_eq!(text.lines().count(), *rows, "{text}");
    }
    assert_eq!(parse(&printed[2].0), content);
    assert_eq!(parse(&printed[3].0)["content"], content);
}

#[test]
fn a_watch_goes_on_through_a_restart_and_ends_with_its_reader() {
    let mut shell = Shell::new();
    shell.ok("create counter 1 --id n");
    let mut watch = shell.spawn("watch --view content --json");
    let mut updates = lines(&mut watch).map(|line| parse(&line.unwrap()));
    assert_eq!(updates.next().unwrap()["scenes"][0]["content"], 1);
    for version in 2..5 {
        shell.ok(&format!("patch n {version}"));
        shell.daemon.restart_in_place();
        let update = updates.next().unwrap();
        assert_eq!(
            [&update["revision"], &update["events"][0]["payload"]],
            [version; 2]
        );
    }
    drop(updates);
    shell.ok("patch n 5");
    succeeded(watch.wait_with_output().unwrap());
}

#[test]
fn a_closed_pipe_is_quiet_but_a_full_disk_is_not() {
    let shell = Shell::new();
    for line in ["tool", "protocol", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        succeeded(shell.command(line).stdout(writer).output().unwrap());
    }
    let full = std::fs::File::create("/dev/full").unwrap();
    let (_, error) = failed(shell.command("list").stdout(full).output().unwrap());
    assert_has(&error, "cannot write to standard output");
}
