//! Files as people save them.

use super::*;

/// The text as it is, with a BOM, with CRLF, and with both.
fn as_saved(text: &str) -> [String; 4] {
    let crlf = text.replace('\n', "\r\n");
    [
        text.into(),
        format!("\u{feff}{text}"),
        format!("\u{feff}{crlf}"),
        crlf,
    ]
}

#[test]
fn json_is_the_same_however_it_is_saved_or_given() {
    let shell = Shell::new();
    let compact = r#"{"zoë":"雨 ✨","big":18446744073709551615,"a":[0.1,3.0,-9007199254740993]}"#;
    for text in as_saved(&format!("{}\n", compact.replace(',', ",\n\t"))) {
        shell.write("données.json", &text);
        let ids = [
            shell.ok("create doc @données.json"),
            succeeded(shell.pipe(&text, "create doc -")),
            succeeded(shell.command("create doc").arg(&text).output().unwrap()),
        ];
        for id in ids {
            let scene = shell.ok(&format!("get {} --json", id.trim()));
            assert_has(&scene, &format!("\"content\":{compact}}}"));
        }
    }
}

#[test]
fn bad_json_gets_its_line_and_column() {
    let shell = Shell::new();
    for (text, place) in [
        ("{\n \"é雨\": tru }\n", "line 2 column 11"),
        ("{\"é\" 1}", "line 1 column 6"),
    ] {
        for text in as_saved(text) {
            shell.write("bad.json", text);
            let error = shell.fails("create doc @bad.json");
            assert!(error.starts_with("scened: bad.json: "), "{error}");
            assert_has(&error, place);
        }
    }
    shell.write("latin.json", b"{\n\"\xc3\xa9\": \"caf\xe9\"}");
    assert_has(
        &shell.fails("create doc @latin.json"),
        "not UTF-8 at line 2 column 10",
    );
    assert_has(
        &shell.fails("run latin.json"),
        "not UTF-8 at line 2 column 10",
    );
    assert_has(&shell.fails("create doc bad.json"), "write @bad.json");
    assert_has(
        &shell.fails("create doc @absent.json"),
        "cannot read absent.json",
    );
    assert_eq!(shell.json("sessions"), json!([]));
}

#[test]
fn stream_text_is_the_same_however_it_is_saved() {
    let shell = Shell::new();
    for (session, text) in as_saved(&[BEGIN, &marker(1), END].concat())
        .iter()
        .enumerate()
    {
        shell.write("réponse.md", text);
        for (way, line) in [("run", "run réponse.md"), ("stream", "stream")] {
            let session = format!("--session {way}{session}");
            let input = if way == "run" { "" } else { text };
            let printed = succeeded(shell.pipe(input, &format!("{line} {session}")));
            assert!(printed.starts_with("ms-scene-v1 Café\n"), "{printed}");
            assert!(
                printed.ends_with("\n1 executed, 0 failed, 0 skipped\n"),
                "{printed}"
            );
            assert_has(&shell.ok(&format!("get comp-1 {session}")), "\"拍 ✨\"");
        }
    }
}

#[test]
fn a_bad_record_gets_its_place() {
    let shell = Shell::new();
    let broken = "{\"op\":\"tool\",\"seq\":1,\"ref\":\"é\" \"tool\":\"addMarker\"}\n";
    for text in as_saved(&[BEGIN, broken, END].concat()) {
        for line in ["run -", "stream"] {
            let (printed, _) = failed(shell.pipe(&text, line));
            assert_has(&printed, "line 3");
            assert_has(&printed, "é\"`: expected");
        }
    }
}

#[test]
fn a_broken_record_gets_its_line_and_column() {
    let shell = Shell::new();
    let text = "```scened-v1\n{\"op\":\"begin\",\"schemaVersion\":1}\n  {\"op\":\"tool\",\"seq\":1,\"é\":雨}\n```\n";
    for text in as_saved(text) {
        for command in ["run -", "stream"] {
            let (output, error) = failed(shell.pipe(&text, command));
            assert_has(&(output + &error), "at line 3 column 28,");
        }
    }
}

#[test]
fn input_that_would_be_misread_is_refused() {
    let shell = Shell::new();
    let block = format!("```json\n{}\n```\n", marker(1));
    assert_has(&failed(shell.pipe(&block, "stream")).1, "did not run");
    let utf16 = Vec::from_iter("\u{feff}Hello".encode_utf16().flat_map(u16::to_le_bytes));
    assert_has(&failed(shell.pipe(utf16, "stream")).1, "save it as UTF-8");

    shell.ok("create doc {} --id a");
    let operations = r#"patch a [{"op":"add","path":"/b","value":1}]"#;
    assert_has(&shell.fails(operations), "--mode json_patch");
    shell.ok(&format!("{operations} --mode json_patch"));
}
