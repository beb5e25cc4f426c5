//! Calling a tool without leaving a trace, for a caller that may only read.

use super::tools::{self, Action, Call};
use super::{Answer, Editor, Scope};
use crate::document::{Json, to_text};
use crate::error::Result;
use crate::store::{Caller, blocking};

/// Whether there is a tool of this name, and it changes nothing.
pub fn only_reads(name: &str) -> bool {
    tools::find(name).is_some_and(|tool| tool.only_reads)
}

impl Editor {
    /// As [`call`](Self::call), for a tool that [`only_reads`]. The answer is not remembered,
    /// and takes no feedback from its agent.
    pub async fn look(&self, scope: Scope, tool: &str, args: Json) -> Result<Answer> {
        let scope = scope.settled()?;
        let tool = tools::permitted(tool, None, &scope.allowed_tools)?;
        let turn = self.store.look(&scope.session_id).await?;
        let revision = turn.state().revision();
        let answer = match tool.action {
            Action::Request(request) => {
                turn.finish(Ok(())).await?;
                request(self.clone(), scope, Caller::new("", None)?, args).await?
            }
            Action::Change(change) => {
                let mut scratch = turn.scratch();
                turn.finish(Ok(())).await?;
                let run = move || {
                    let call = Call::direct(&scope);
                    let done = scratch.transact("", |it| change.run(it, call, &args))?;
                    Ok(to_text(&done.result))
                };
                Answer {
                    result: blocking(run).await?,
                    ..Answer::default()
                }
            }
        };
        Ok(Answer {
            revision: revision.max(answer.revision),
            ..answer
        })
    }
}
