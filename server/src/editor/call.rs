//! Calling one tool.

use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::answers::{self, Abridge};
use super::feedback::Undelivered;
use super::tools::{self, Action, Call, Change, Tool};
use super::{Editor, Scope, compositions, undo};
use crate::document::{Json, to_text};
use crate::error::Result;
use crate::store::Caller;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// JSON text.
    pub result: String,
    pub revision: u64,
    /// Empty if the call changed nothing.
    pub step_id: CompactString,
    pub feedback: String,
}

impl Abridge for Answer {
    fn abridged(&self) -> Self {
        let result = Json::parse(&self.result).unwrap_or_default();
        Self {
            result: to_text(&tools::Scalars(&result)),
            ..self.clone()
        }
    }
}

impl Editor {
    pub async fn call(
        &self,
        scope: Scope,
        caller: Caller,
        tool: &str,
        args: Json,
    ) -> Result<Answer> {
        let scope = scope.settled()?;
        let tool = tools::permitted(tool, None, &scope.allowed_tools)?;
        match tool.action {
            Action::Change(change) => self.change(scope, caller, tool, change, args).await,
            Action::Request(request) => {
                let recipient = caller.scoped("feedback");
                let mut answer = request(self.clone(), scope.clone(), caller, args).await?;
                let mut turn = self.store.turn(&scope.session_id).await?;
                let feedback = turn.transact(&scope.agent_id, |transaction| {
                    if let Some(earlier) = recipient.earlier_answer(transaction.state())? {
                        return Ok(earlier);
                    }
                    let feedback = Undelivered::update(transaction, Undelivered::take)?;
                    if let Some(note) = recipient
                        .remember(&feedback)
                        .filter(|_| !feedback.is_empty())
                    {
                        transaction.note(note);
                    }
                    Ok(feedback)
                });
                if answer.revision == 0 {
                    answer.revision = turn.state().revision();
                }
                answer.feedback = turn.finish(feedback).await?;
                Ok(answer)
            }
        }
    }

    async fn change(
        &self,
        scope: Arc<Scope>,
        caller: Caller,
        tool: &'static Tool,
        change: Change,
        args: Json,
    ) -> Result<Answer> {
        let mut turn = self.store.turn(&scope.session_id).await?;
        if let Some(earlier) = answers::recall(&mut turn, &caller).await.transpose() {
            return turn.finish(earlier).await;
        }
        if let Some((scene_id, base_version)) = tools::base_of(tool.name, &args) {
            turn.recall(scene_id, base_version).await?;
        }
        let mut bytes = args.text_len();
        if !tool.streamable {
            // These may read or delete a whole scene.
            let scene_id = args.child("scene_id").and_then(Json::as_str);
            bytes += compositions::size(turn.state(), scene_id.unwrap_or(&scope.composition_id));
        }
        let work = turn.weighed(bytes, move |turn| {
            turn.transact(&scope.agent_id, |transaction| {
                transaction.set_origin(scope.origin(tool.name));
                let done = change.run(transaction, Call::direct(&scope), &args)?;
                let changed = undo::extend_step(transaction, &scope.step_id)?;
                let answer = Answer {
                    result: to_text(&done.result),
                    revision: transaction.revision(),
                    step_id: if changed {
                        scope.step_id.clone()
                    } else {
                        "".into()
                    },
                    feedback: Undelivered::update(transaction, Undelivered::take)?,
                };
                answers::remember(transaction, &caller, &answer);
                Ok(answer)
            })
        });
        let (turn, answer) = work.await?;
        turn.finish(answer).await
    }
}
