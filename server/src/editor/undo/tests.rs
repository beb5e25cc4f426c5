use super::*;
use crate::document::{Json, PatchMode};
use crate::editor::Scope;
use crate::journal::Location;
use crate::store::{Change, Options, Patch, Store};

#[tokio::test]
async fn a_rewrite_that_lands_while_undo_reads_the_history_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let journal = Location::Directory(folder.path().into()).open().unwrap();
    let store = Store::new(journal, Options::default());
    let editor = Editor::new(store.clone(), usize::MAX);
    let apply = |change| store.apply("s", Caller::default(), vec![change]);
    let create = Change::Create {
        scene_id: Some("note".into()),
        schema: "text".into(),
        content: "a".into(),
    };
    apply(create).await.unwrap();
    let scope = Scope {
        session_id: "s".into(),
        ..Scope::default()
    };
    let args = Json::parse(r#"{"scene_id":"note","mode":"append","patch":{"":"b"}}"#).unwrap();
    let appended = editor.call(scope, Caller::default(), "scene_patch", args);
    appended.await.unwrap();

    // By its value alone, this would pass for a later append.
    let rewrite = Change::Patch {
        scene_id: "note".into(),
        patch: Patch {
            patch: "absent".into(),
            mode: Some(PatchMode::Replace),
            ..Patch::default()
        },
    };
    // Turns are given in order, so the rewrite gets the one between undo's two.
    let turn = store.turn("s").await.unwrap();
    let (undone, rewritten, ()) = tokio::join!(
        biased;
        editor.reverse("s", Caller::default(), Direction::Undo, "", false),
        apply(rewrite),
        async move { drop(turn) },
    );
    assert_eq!(rewritten.unwrap().1, 3);
    assert_eq!(undone.unwrap_err().reason(), "STEP_CONFLICT");
}
