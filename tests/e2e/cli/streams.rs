//! `stream`, `run`, `tool`, `undo`, `redo` and `protocol`.

use super::*;

const MISSPELT: &str = "{\"op\":\"tool\",\"seq\":2,\"tool\":\"addMarker\",\"args\":{\"tme\":1}}\n";

impl Shell {
    fn markers(&self) -> usize {
        let state = self.json("tool getTimelineState");
        state["result"]["markers"].as_array().unwrap().len()
    }
}

#[test]
fn a_stream_runs_as_it_arrives_and_through_a_restart() {
    let mut shell = Shell::new();
    let mut stream = shell.spawn("stream --json");
    let mut events = lines(&mut stream).map(|line| parse(&line.unwrap()));
    feed(&mut stream, BEGIN);
    assert!(events.next().unwrap()["started"].is_object());
    assert_eq!(events.next().unwrap()["block_started"]["scene"], "Café");
    for seq in 1..=3 {
        feed(&mut stream, marker(seq));
        assert_eq!(events.next().unwrap()["record"]["seq"], seq);
        shell.daemon.restart_in_place();
    }
    feed(&mut stream, END);
    succeeded(stream.wait_with_output().unwrap());
    assert_eq!(events.next().unwrap()["block_finished"]["complete"], true);
    assert_eq!(events.next().unwrap()["finished"]["executed"], 3);
    assert_eq!((events.next(), shell.markers()), (None, 3));
}

#[test]
fn a_stream_runs_to_its_end_when_its_reader_leaves() {
    let shell = Shell::new();
    let mut stream = shell.spawn("stream");
    drop(stream.stdout.take());
    feed(&mut stream, [BEGIN, &marker(1), &marker(2), END].concat());
    succeeded(stream.wait_with_output().unwrap());
    assert_eq!(shell.markers(), 2);
}

#[test]
fn a_stream_id_lets_another_process_go_on() {
    let shell = Shell::new();
    let text = [BEGIN, &marker(1), END].concat();
    let first = succeeded(shell.pipe(&text, "stream --stream-id turn --json"));
    assert_eq!(
        succeeded(shell.pipe(&text, "stream --stream-id turn --json")),
        first
    );
}

#[test]
fn whatever_does_not_run_fails_the_command() {
    let shell = Shell::new();
    let text = ["Hi.\n", BEGIN, &marker(1), MISSPELT, END].concat();
    for line in ["stream", "run -", "run - --dry-run"] {
        let (printed, error) = failed(shell.pipe(&text, line));
        assert_has(&printed, "did you mean \"time\"?");
        assert_has(&printed, "1 executed, 1 failed, 0 skipped");
        assert_eq!(error, "scened: 1 record did not run (RECORDS_FAILED)\n");
    }
    let (chat, errors) = failed(shell.pipe(&text, "stream --chat"));
    assert_eq!(chat, "Hi.\n[Scene \"Café\": 2 steps]\n");
    assert_has(&errors, "did you mean");
    failed(shell.pipe(json!({"text": text}).to_string(), "tool runEditorStream -"));

    let cut_off = [BEGIN, &marker(1)].concat();
    assert_has(
        &failed(shell.pipe(&cut_off, "stream")).1,
        "part of the text",
    );
    let (report, error) = failed(shell.pipe(&cut_off, "run - --json"));
    assert_eq!(parse(&report)["accepted"], false);
    assert_eq!(parse(&error)["error"]["reason"], "TEXT_REFUSED");
    failed(shell.pipe(cut_off + END, "stream --allowed-tools createTrack"));
}

#[test]
fn a_text_is_tried_run_run_again_undone_and_redone() {
    let shell = Shell::new();
    shell.write("reply.md", [BEGIN, &marker(1), &marker(2), END].concat());
    assert_has(&shell.ok("run reply.md --dry-run"), "dry run: 2 executed");
    assert_eq!(shell.markers(), 0);
    let step = shell.json("run reply.md --step turn")["summary"]["step_id"].clone();
    assert_eq!((step.as_str(), shell.markers()), (Some("turn"), 2));
    assert_has(
        &shell.ok("list --streams"),
        "\nCafé   comp-1       0       0      2        clean\n",
    );

    assert_eq!(shell.json("undo")["step_id"], step);
    assert_eq!(shell.markers(), 0);
    assert_has(&shell.ok("redo turn"), "redid turn");
    let again = shell.json("run --scene Café");
    assert_eq!(
        again["blocks"][0]["removed"]["markers"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert_has(&shell.fails("undo --agent other"), "NOTHING_TO_UNDO");
}

#[test]
fn tools_are_listed_and_called() {
    let shell = Shell::new();
    assert_has(&shell.ok("tool"), "\naddMarker  ");
    assert!(shell.json("tool")[0]["input_schema"]["properties"].is_object());
    let made = parse(&shell.ok("tool createComposition {\"name\":\"Other\"}"));
    let id = made["compositionId"].as_str().unwrap();
    let added = shell.json(&format!("tool addMarker {{\"time\":2}} --composition {id}"));
    assert_eq!((&added["revision"], shell.markers()), (&json!(2), 0));
    assert_has(&shell.fails("tool addMarkr"), "did you mean \"addMarker\"?");

    let protocol = shell.json("protocol scened-v1");
    assert_eq!(
        protocol["contract"]["allowedTools"],
        json!(["scene_create", "scene_patch"])
    );
    assert_eq!(
        shell.ok("protocol scened-v1").trim(),
        protocol["prompt"].as_str().unwrap().trim()
    );
    assert_eq!(shell.ok("protocol --pointer").lines().count(), 2);
}
