//! What models really write.

use super::*;

const BODY: &str = "BEGIN\nR1\nR2\nEND2";
const CLEAN: &str = "begin 1 2 end";

/// Puts `line` where record 2 of 3 belongs.
#[track_caller]
fn check_second(line: &str, expected: &str) {
    let text = format!("OPEN\nBEGIN\nR1\n{line}\nR3\nEND3\n```\n");
    check(&text, &format!("begin 1 {expected} 3 end"));
}

#[test]
fn fences_in_any_spelling_run() {
    for (open, close) in [
        ("```ms-scene-v1", "```\nBye."),
        ("Hi.\n\n~~~ms-scene-v1", "~~~"),
        ("`````ms-scene-v1", "`````"),
        ("1. Step\n     ```ms-scene-v1", "     ```"),
        ("\t``` ms-scene-v1  ", "``` "),
        ("```ms-scene-v1 title=\"Intro\" `x`", "```"),
        ("```MS-Scene-V1\n\n", "\n\n```"),
        ("```ms-scene-v1", ""),
        ("```ms-scene-v1", "And no closing fence."),
    ] {
        check(&format!("{open}\n{BODY}\n{close}"), CLEAN);
    }
}

#[test]
fn records_in_any_layout_run() {
    check("OPEN\nBEGIN R1R2 END2```", CLEAN);
    check("OPEN\nBEGIN,\n  R1 // R4\n// R3\n,R2,\nEND2,\n```", CLEAN);
    for record in [
        "{\n \"args\": {\"patch\": [\n{\"op\":\"add\"},\nR4\n]},\n\"op\": \"tool\", \"tool\":\"t\",\"seq\":2\n}",
        r#"{"op":"tool","seq":"2","tool":"t"}"#,
        r#"{"\u006fp":"tool","seq":2,"ref":null,"tool":"t","args":{}}"#,
        r#"{"op":"tool","seq":2,"tool":"t","args":{"a":"}} ``` \"{ \\","é":"\ud83d\ude00 😀"}}"#,
        r#"{"op":"tool","seq":2,"tool":"t","args":{"a":[-0.5e+3,0,1E9,true,false,null,[],{}]}}"#,
    ] {
        check_second(record, "2");
    }
}

#[test]
fn small_slips_run_with_a_note() {
    check("OPEN\nBEGIN\nR1\n```", "begin 1 note:MISSING_END end");
    check("OPEN\nBEGIN\nR1\nEND2", "begin 1 note:WRONG_LAST_SEQ end");
    check("OPEN\nBEGIN\nR1\nR3\nEND3", "begin 1 note:SEQ_GAP 3 end");
    check(
        "OPEN\nBEGIN\nR2\nR1\nEND1",
        "begin note:SEQ_GAP 2 note:SEQ_GAP 1 end",
    );
    check(
        "OPEN\n[BEGIN,R1,\nEND1]\n```",
        "note:STRAY_BRACKET begin 1 end note:STRAY_BRACKET",
    );
    check_second("R2}}", "2 note:STRAY_BRACKET");
    check_second("Now the {hero}:\nR2", "note:TEXT_IN_BLOCK 2");
}

#[test]
fn examples_and_thoughts_do_not_run() {
    for (before, after, note) in [
        ("```markdown\nOPEN", "```\n```", "QUOTED_BLOCK"),
        ("````\nOPEN", "```\n````", "QUOTED_BLOCK"),
        ("````\nOPEN", "````", "QUOTED_BLOCK"),
        ("~~~text\nOPEN", "```\n~~~", "QUOTED_BLOCK"),
        ("```json", "```", "QUOTED_RECORD"),
        ("<think>\nOPEN", "```\n</think>", "THINKING_BLOCK"),
        (" <Thinking>Hm.\nOPEN", "So.</thinking>", "THINKING_BLOCK"),
        ("<think>", "</think>", "THINKING_BLOCK"),
    ] {
        let text = format!("{before}\n{BODY}\n{after}\nOPEN\n{BODY}\n```");
        check(&text, &format!("note:{note} {CLEAN}"));
    }
}

#[test]
fn mentions_are_only_prose() {
    for prose in [
        "I use <think> tags and ```ms-scene-v1``` blocks, like `BEGIN`.\n",
        "```ms-scene-v1``` is the format.\nIt opens with ```ms-scene-v1\n",
        "<think>Short.</think>",
        "```json\n{\"op\":\"add\",\n```\n{curly} {\"a\":\n",
    ] {
        check(&format!("{prose}OPEN\n{BODY}\n```"), CLEAN);
    }
}

#[test]
fn a_bad_record_costs_only_itself() {
    let long = format!(r#","tool":"t","args":{{"a":"{}"}}}}"#, "x".repeat(400));
    let deep = format!(r#","tool":"t","args":{{"a":{}"#, "[".repeat(130));
    for (rest, reason) in [
        (r#","tool":"t","args":{}"#, "INVALID_JSON"),
        (r#","tool":"t","args":{"a":1,}}"#, "INVALID_JSON"),
        (",\"tool\":\"t\",\"args\":{\"a\":\"b\nc\"}}", "INVALID_JSON"),
        (r#","tool":"t","args":{"a":01}}"#, "INVALID_JSON"),
        (r#","tool":"t","args":{"a":"\x"}}"#, "INVALID_JSON"),
        (r#","tool":"t","args":{"a":[1}}"#, "INVALID_JSON"),
        // These swallow the next record before they break.
        (r#","tool":"t","args":{"a":["#, "INVALID_JSON"),
        (r#","tool":"t","args":"#, "INVALID_JSON"),
        (
            ",\"args\":{\"p\":[\n{\"op\":\"add\"}\n{\"op\":\"add\"}\n]}}",
            "INVALID_JSON",
        ),
        (r#","tool":"t","argz":{}}"#, "UNKNOWN_FIELD"),
        (r#","tool":"t","tool":"u"}"#, "REPEATED_FIELD"),
        (r#","tool":"t","args":[]}"#, "INVALID_ARGS"),
        (r#","tool":"t","ref":"9 lives"}"#, "INVALID_REF"),
        (r#","tool":"t","ref":"s1"}"#, "REPEATED_REF"),
        (r#","tool":"forbidden"}"#, "TOOL_NOT_ALLOWED"),
        ("}", "MISSING_TOOL"),
        (&long, "RECORD_TOO_LARGE"),
        (&deep, "NESTING_TOO_DEEP"),
    ] {
        let record = format!(r#"{{"op":"tool","seq":2{rest}"#);
        check_second(&record, &format!("skip2:{reason}"));
    }
    check_second(r#"{"op":"call","seq":2}"#, "skip2:UNKNOWN_OP");
    check_second(r#"{"op":"tool","tool":"t"}"#, "skip0:INVALID_SEQ");
    check_second("{op: 'tool'}", "skip0:INVALID_JSON");
    check_second("2. R2", "skip2:INVALID_JSON");
    check_second("BEGIN", "skip0:REPEATED_BEGIN");
    check_second("R1\nR2", "skip1:REPEATED_SEQ 2");
    check_second("{\"op\":\"tool\",\"seq\":2,}\nR2", "skip2:INVALID_JSON 2");
}

#[test]
fn broken_records_in_a_row_are_each_reported() {
    let text = "OPEN\nBEGIN\n{\"op\":\"tool\",\"seq\":1,\"args\":\n{\"seq\":2,\"op\":\"tool\"\n```";
    check(
        text,
        "begin skip1:INVALID_JSON skip2:INVALID_JSON note:MISSING_END end",
    );
}

#[test]
fn records_in_the_wake_of_a_broken_one_are_each_reported() {
    let broken = r#"{"op":"tool","seq":1,"args":{"time":1,}}"#;
    let quoted = |seq| format!("{{'op':'tool','seq':{seq}}}");
    let spread = |seq| format!("{{\n 'op': 'tool',\n 'seq': {seq}\n}}");
    for (lines, first) in [
        ([1, 2, 3].map(quoted).join("\n"), 0),
        ([1, 2, 3].map(quoted).join(" "), 0),
        ([1, 2, 3].map(spread).join("\n"), 0),
        ("- R1\n- R2\n- R3".to_owned(), 1),
        ("{oops\n- R2\n- R3".to_owned(), 0),
        ("{\"op\":\"tool\",} R2 R3".to_owned(), 0),
        (format!("{broken} R2 R3"), 1),
        (
            format!("{broken}\n{{op:\"tool\",seq:2}}\n{{“op”:“tool”,“seq”:3}}"),
            1,
        ),
    ] {
        let skips = [first, 2, 3].map(|seq| format!("skip{seq}:INVALID_JSON"));
        let expected = format!("begin {} 4 end", skips.join(" "));
        check(&format!("OPEN\nBEGIN\n{lines}\nR4\nEND4\n```"), &expected);
    }
    check_second(
        "{\"seq\":2,}\n{\"op\":\"call\",\"seq\":2}",
        "skip2:INVALID_JSON skip2:UNKNOWN_OP",
    );
}

#[test]
fn a_fence_in_a_broken_string_does_not_close_the_block() {
    let start = r#"{"op":"tool","seq":2,"tool":"t","args":{"a":""#;
    for string in [
        "Run:\n```python\nprint(1)\n```\nDone.",
        "Run:\n```python\nprint(1)\n```",
        "```python\nprint(1)\n```",
        "Run:\n```python\nprint(1)```",
    ] {
        check_second(&format!("{start}{string}\"}}}}"), "skip2:INVALID_JSON");
    }
    let text = format!("OPEN\nBEGIN\n{start}\n```python\nOPEN\n{BODY}");
    check(
        &text,
        &format!("begin skip2:INVALID_JSON fatal:UNFINISHED_BLOCK cut {CLEAN}"),
    );
}

#[test]
fn a_misspelt_format_is_fatal_and_names_the_right_one() {
    for name in ["ms-scene", "ms-scene-v2", "ms_scene_v1"] {
        let text = format!("```{name}\n{BODY}\n```\nOPEN\n{BODY}");
        check(&text, &format!("fatal:UNKNOWN_FORMAT {CLEAN}"));
        let events = format!("{:?}", parse([expand(&text).as_bytes()]));
        assert!(
            events.contains(r#"did you mean \"ms-scene-v1\""#),
            "{events}"
        );
    }
    check(&format!("```scene\nA beach.\n```\nOPEN\n{BODY}"), CLEAN);
    check(
        &format!("OPEN\nBEGIN\n{{oops\n```ms-scene\n{BODY}\n```"),
        "begin skip0:INVALID_JSON fatal:UNFINISHED_BLOCK cut fatal:UNKNOWN_FORMAT",
    );
}

#[test]
fn a_block_hidden_by_what_never_closes_is_fatal() {
    for (before, events) in [
        ("```python\nx = 1", "note:QUOTED_BLOCK fatal:UNCLOSED_FENCE"),
        ("<think>Hm.", "note:THINKING_BLOCK fatal:UNCLOSED_THINKING"),
    ] {
        check(&format!("{before}\nOPEN\n{BODY}\n```\nBye."), events);
        check(&format!("OPEN\n{BODY}\n```\n{before}"), CLEAN);
    }
}

#[test]
fn a_missing_or_late_closing_fence_hides_no_block() {
    for between in ["Try:\n```\nls\n```\nNext:", "Done.\n```"] {
        let text = format!("OPEN\n{BODY}\n{between}\nOPEN\n{BODY}\n```");
        check(&text, &format!("{CLEAN} {CLEAN}"));
    }
}

#[test]
fn a_record_that_is_not_utf8_is_skipped() {
    let mut text = expand("OPEN\nBEGIN\nR1\nR2\nEND2").into_bytes();
    let at = text.iter().position(|&byte| byte == b'[').unwrap();
    text[at - 3] = 0xff;
    let events = parse_every_way(&text);
    assert_eq!(outline(&events), "begin skip1:INVALID_UTF8 2 end");
}

#[test]
fn a_block_without_a_good_begin_is_skipped() {
    let long = format!(r#""schemaVersion":1,"scene":"{}"}}"#, "é".repeat(81));
    let begin = |rest: &str| format!("{{\"op\":\"begin\",{rest}\nR1\nEND1\n");
    for (body, reason) in [
        (String::new(), "EMPTY_BLOCK"),
        ("R1\nEND1\n".to_owned(), "MISSING_BEGIN"),
        (begin(r#""schemaVersion":2,"scene":"A"}"#), "INVALID_BEGIN"),
        (
            begin(r#""schemaVersion":1,"scene":"a/b"}"#),
            "INVALID_BEGIN",
        ),
        (begin(r#""schemaVersion":1,"scene":"-a"}"#), "INVALID_BEGIN"),
        (begin(r#""schemaVersion":1}"#), "INVALID_BEGIN"),
        (begin(&long), "INVALID_BEGIN"),
        (
            begin(r#""schemaVersion":1,"scene":"A","replace":0}"#),
            "INVALID_BEGIN",
        ),
        (
            begin(r#""schemaVersion":1,"scene":"A","x":1}"#),
            "UNKNOWN_FIELD",
        ),
        (begin(r#""schemaVersion":1,"scene":"A""#), "INVALID_JSON"),
    ] {
        let text = format!("OPEN\n{body}```\nOPEN\n{BODY}\n```");
        check(&text, &format!("fatal:{reason} {CLEAN}"));
    }
}

#[test]
fn records_outside_a_block_are_fatal() {
    for (text, events) in [
        ("Here: OPEN\nBEGIN\nR1\nEND1\n```", "fatal:MISPLACED_FENCE"),
        ("Here: OPEN BEGIN\nR1\nEND1\n```", "fatal:MISPLACED_FENCE"),
        ("> OPEN\n> BEGIN\n> R1\n> ```", "fatal:MISPLACED_FENCE"),
        ("BEGIN\nR1\nEND1", "fatal:RECORD_OUTSIDE_BLOCK"),
        ("1. R1", "fatal:RECORD_OUTSIDE_BLOCK"),
        ("- R1", "fatal:RECORD_OUTSIDE_BLOCK"),
        ("[R1,R2]", "fatal:RECORD_OUTSIDE_BLOCK"),
        ("```json\n[R1,R2]\n```", "note:QUOTED_RECORD"),
        (
            "OPEN\nBEGIN\nEND0\nAlso: R1\n```",
            "begin end fatal:RECORD_AFTER_END",
        ),
        (
            "OPEN\nBEGIN\nEND0\nR1\n```",
            "begin end fatal:RECORD_AFTER_END",
        ),
    ] {
        check(
            &format!("{text}\nOPEN\n{BODY}"),
            &format!("{events} {CLEAN}"),
        );
    }
}

#[test]
fn a_block_that_is_cut_off_keeps_its_finished_records() {
    let cut = "fatal:UNFINISHED_BLOCK cut";
    check("OPEN", "fatal:UNFINISHED_BLOCK");
    check("OPEN\nBEGIN\nR1\n", &format!("begin 1 {cut}"));
    check(
        "OPEN\nBEGIN\n{\"op\":\"tool\",\"seq\":1,\"args\":[\nR2",
        &format!("begin skip1:UNFINISHED_RECORD 2 {cut}"),
    );
    check(
        &format!("OPEN\nBEGIN\nR1\nOPEN\n{BODY}"),
        &format!("begin 1 {cut} {CLEAN}"),
    );
}

#[test]
fn each_format_has_its_own_begin() {
    let text = r#"
        ```scened-v1
        {"op":"begin","schemaVersion":1} END0
        ```ms-nodegraph-v1
        {"op":"begin","schemaVersion":1,"clipId":"c"}
        {"op":"tool","seq":1,"tool":"t","args":{"clipId":"c"}} END1
        OPEN
        {"op":"begin","schemaVersion":1,"scene":" नमस्ते 2 ","compositionId":"k","replace":false} END0"#;
    check(text, "begin end begin skip1:INVALID_ARGS end begin end");
    let events = parse([expand(text).as_bytes()]).into_iter();
    let targets = events.filter_map(|event| match event {
        Event::Begin(begin) => Some((begin.place.block, begin.target)),
        _ => None,
    });
    let scene = Target::Scene {
        name: "नमस्ते 2".into(),
        composition_id: Some("k".into()),
        replace: false,
    };
    let expected = [Target::Session, Target::Clip { id: "c".into() }, scene];
    assert!(targets.eq((1..).zip(expected)));
}

#[test]
fn problems_name_the_line_and_the_cause() {
    let text = expand("Hi\nOPEN\nBEGIN\n{\"op\":\"tool\",\n\"seq\":1,\"tool\":\"t\",}\n\nR2\nEND2");
    let events = parse_every_way(text.as_bytes());
    let Event::Skipped(skipped) = &events[2] else {
        panic!("{events:?}");
    };
    assert_eq!(
        skipped.problem.error.message(),
        "record 1 (line 4): invalid JSON at line 5 column 20, after `\"seq\":1,\"tool\":\"t\",`: \
         expected a key in double quotes after the comma, found \"}\""
    );
    assert_eq!((&*skipped.name, &*skipped.tool), ("s1", "t"));
    assert_eq!(records(&events).next().unwrap().place.line, 7);
}

#[test]
fn a_record_comes_at_its_closing_brace() {
    let mut parser = parser(OPTIONS);
    for (text, expected) in [("OPEN\nBEGIN", "begin"), ("\nR1", "1"), ("END1", "end")] {
        parser.feed(expand(text).as_bytes());
        assert_eq!(outline(&parser.by_ref().collect::<Vec<_>>()), expected);
    }
}

#[test]
fn prose_is_everything_but_the_blocks() {
    let before = "Voilà 😀 `x`\n  {\"a\": [1,\n  2]} and {\"b\n```js\n1\n```\n";
    let text = expand(&format!(
        "\u{feff}{before}  OPEN\n{BODY}\n  ```\n\nBye ~ ``"
    ));
    let events = parse_every_way(text.as_bytes());
    assert_eq!(events.len(), 6);
    assert_eq!(events[0], Event::Prose(before.into()));
    assert_eq!(events[5], Event::Prose("\nBye ~ ``".into()));
}

#[test]
fn canonical_text_is_the_accepted_records_one_a_line() {
    let spread = "{ \"op\": \"tool\",\r\n \"seq\": 3, \"tool\": \"a \\\" b\" }";
    let text = expand(&format!("~~~MS-SCENE-V1\nBEGIN R1,\n{{oops\n{spread}\n~~~"));
    let compact = r#"{"op":"tool","seq":3,"tool":"a \" b"}"#;
    let expected = expand(&format!("OPEN\nBEGIN\nR1\n{compact}\nEND3\n```\n"));
    assert_eq!(canonical(&parse([text.as_bytes()])), Some(expected));
}

#[test]
fn endless_input_is_not_kept() {
    for (start, filler) in [
        ("", "prose "),
        ("", " "),
        ("```", "`"),
        ("{\"a\":\"", "x"),
        ("<think>", "<"),
        ("Say ", "{\"a\":"),
        ("OPEN\nBEGIN\n{", "op:tool,seq:1 "),
        ("OPEN\nBEGIN\n", "words "),
        ("OPEN\nBEGIN\n{\"op\":\"tool\",\"args\":\"", "x"),
        ("OPEN\nBEGIN\n{\"op\":\"tool\",\"args\":[", "1,\n"),
    ] {
        let mut parser = parser(OPTIONS);
        parser.feed(expand(start).as_bytes());
        for _ in 0..1000 {
            parser.feed(filler.repeat(100).as_bytes());
            parser.by_ref().for_each(drop);
            assert!(parser.buffered() < 4096, "{start}{filler}");
        }
    }
}
