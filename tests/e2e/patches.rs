//! The patch modes through gRPC, on our own cases and on public ones.

use scened_client::proto::PatchMode;
use serde_json::{Value, json};
use tonic::Code;

use crate::daemon::Daemon;
use crate::helpers::*;

/// Original, patch and result, from RFC 7396 (Hoffman and Snell), section 3 and appendix A.
const MERGE_PATCH_EXAMPLES: &str = r#"[
    [{"a":"b"}, {"a":"c"}, {"a":"c"}],
    [{"a":"b"}, {"b":"c"}, {"a":"b","b":"c"}],
    [{"a":"b"}, {"a":null}, {}],
    [{"a":"b","b":"c"}, {"a":null}, {"b":"c"}],
    [{"a":["b"]}, {"a":"c"}, {"a":"c"}],
    [{"a":"c"}, {"a":["b"]}, {"a":["b"]}],
    [{"a":{"b":"c"}}, {"a":{"b":"d","c":null}}, {"a":{"b":"d"}}],
    [{"a":[{"b":"c"}]}, {"a":[1]}, {"a":[1]}],
    [["a","b"], ["c","d"], ["c","d"]],
    [{"a":"b"}, ["c"], ["c"]],
    [{"a":"foo"}, null, null],
    [{"a":"foo"}, "bar", "bar"],
    [{"e":null}, {"a":1}, {"e":null,"a":1}],
    [[1,2], {"a":"b","c":null}, {"a":"b"}],
    [{}, {"a":{"bb":{"ccc":null}}}, {"a":{"bb":{}}}],
    [{"title":"Goodbye!","author":{"givenName":"John","familyName":"Doe"},"tags":["example","sample"],"content":"This will be unchanged"},
     {"title":"Hello!","phoneNumber":"+01-123-456-7890","author":{"familyName":null},"tags":["example"]},
     {"title":"Hello!","author":{"givenName":"John"},"tags":["example"],"content":"This will be unchanged","phoneNumber":"+01-123-456-7890"}]
]"#;

#[tokio::test]
async fn the_examples_of_rfc_7396() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    for [original, patch, result] in
        serde_json::from_str::<Vec<[Value; 3]>>(MERGE_PATCH_EXAMPLES).unwrap()
    {
        let id = session.create("", &original).await.unwrap().id;
        session
            .patch(&id, PatchMode::MergePatch, &patch)
            .await
            .unwrap();
        assert_eq!(
            content(&session, &id).await.to_string(),
            result.to_string(),
            "{patch}"
        );
    }
}

#[tokio::test]
async fn a_json_patch_that_fails_halfway_changes_nothing() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let original = json!({"a": 1, "b": 2, "c": 3});
    session.create_as("x", "", &original).await.unwrap();
    for (last, code, reason) in [
        (
            json!({"op": "test", "path": "/b", "value": 3}),
            Code::FailedPrecondition,
            "TEST_FAILED",
        ),
        (
            json!({"op": "add", "path": "/no/such", "value": 3}),
            Code::InvalidArgument,
            "PATH_NOT_FOUND",
        ),
        (
            json!({"op": "append", "path": "/b", "value": "x"}),
            Code::InvalidArgument,
            "INVALID_PATCH",
        ),
    ] {
        let patch = json!([{"op": "remove", "path": "/a"}, last]);
        let error = refused(
            session.patch("x", PatchMode::JsonPatch, &patch).await,
            code,
            reason,
        );
        assert_eq!(error.detail("operation").unwrap(), "1");
        let scene = session.get::<Value>("x").await.unwrap();
        assert_eq!(
            (scene.content.to_string(), scene.revision),
            (original.to_string(), 1)
        );
    }
}

#[tokio::test]
async fn a_schema_can_have_its_own_default_mode() {
    let daemon = Daemon::start_with(&["--patcher", "log=APPEND", "--patcher", "doc=merge-patch"]);
    let session = daemon.session("s").await;
    for (schema, mode, patch, result) in [
        (
            "log",
            PatchMode::Unspecified,
            json!({"/a/t": "y"}),
            json!({"a": {"t": "xy"}}),
        ),
        (
            "doc",
            PatchMode::Unspecified,
            json!({"a": {"u": 1}}),
            json!({"a": {"t": "x", "u": 1}}),
        ),
        (
            "other",
            PatchMode::Unspecified,
            json!({"a": {"u": 1}}),
            json!({"a": {"u": 1}}),
        ),
        ("log", PatchMode::Replace, json!({"b": 1}), json!({"b": 1})),
    ] {
        let id = session
            .create(schema, &json!({"a": {"t": "x"}}))
            .await
            .unwrap()
            .id;
        session.patch(&id, mode, &patch).await.unwrap();
        assert_eq!(content(&session, &id).await, result, "{schema}");
    }
}

#[tokio::test]
#[ignore = "needs SCENED_FIXTURES"]
async fn the_public_json_patch_suite() {
    let daemon = Daemon::start();
    let session = daemon.session("s").await;
    let mut active = 0;
    for file in ["tests.json", "spec_tests.json"] {
        let cases =
            parse(&std::fs::read_to_string(fixture("json-patch-tests").join(file)).unwrap());
        for case in cases
            .as_array()
            .unwrap()
            .iter()
            .filter(|case| case["disabled"] != true)
        {
            active += 1;
            let id = session.create("", &case["doc"]).await.unwrap().id;
            let outcome = session
                .patch(&id, PatchMode::JsonPatch, &case["patch"])
                .await;
            assert_eq!(
                outcome.is_err(),
                case.get("error").is_some(),
                "{case}: {outcome:?}"
            );
            assert_eq!(
                &content(&session, &id).await,
                case.get("expected").unwrap_or(&case["doc"]),
                "{case}"
            );
        }
    }
    assert!(active > 100, "only {active} cases");
}

#[tokio::test]
#[ignore = "needs SCENED_FIXTURES"]
async fn vega_lite_specs_come_back_the_same_after_a_restart() {
    let mut daemon = Daemon::start();
    let mut specs = Vec::new();
    for path in files_in(&fixture("vega-lite"))
        .iter()
        .filter(|path| path.extension().unwrap() == "json")
    {
        let text = std::fs::read_to_string(path).unwrap();
        let id = path.file_name().unwrap().to_str().unwrap().to_owned();
        create_text(&daemon.client().await, "s", &id, &text)
            .await
            .unwrap();
        specs.push((id, parse(&text).to_string()));
    }
    assert!(specs.len() > 10);
    daemon.restart().await;
    for (id, text) in specs {
        assert_eq!(
            full_scene(&daemon.client().await, "s", &id)
                .await
                .content_json(),
            text
        );
    }
}
