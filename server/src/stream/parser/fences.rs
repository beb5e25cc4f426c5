//! What a fence line means in each context.

use super::{Context, Outside, Parser, Position};
use crate::error::Error;
use crate::stream::fence::Fence;
use crate::stream::{Event, Format};

impl Parser {
    pub(super) fn fence(&mut self, fence: Fence) {
        // Unless it turns out to belong to a block, the line is text like any other.
        self.position = Position::Rest;
        match (&mut self.context, fence.format) {
            (Context::Quoted { inner, noted, .. }, Some(_)) => {
                (*inner, *noted) = (Some(fence), true);
                let message = "a block inside another fence is an example, and was not run";
                self.note("QUOTED_BLOCK", message);
            }
            (Context::Quoted { outer, inner, .. }, None) => match *inner {
                // The example was left open if the fence can only be meant for the outer one.
                Some(example) if fence.mirrors(example) || !fence.closes(*outer) => {
                    inner.take_if(|_| fence.closes(example));
                }
                _ if fence.closes(*outer) => self.context = Context::Prose(Outside::default()),
                _ => {}
            },
            (Context::Thinking { noted }, Some(_)) => {
                *noted = true;
                self.note("THINKING_BLOCK", "a block inside thinking tags was not run");
            }
            (Context::Thinking { .. }, None) => {}
            (_, Some(format)) => self.open_block(format),

            (Context::Prose(outside), None) if outside.fence_owed && !fence.labelled => {
                self.close_block();
            }
            (Context::Prose(outside), None) if outside.after_strays && fence.bare => {
                *outside = Outside::default();
            }
            (Context::Prose(_), None) => self.quote(fence),
            (Context::Closing, None) if fence.labelled => self.quote(fence),
            (Context::Block { .. }, None) => {
                let message = "the block closes without its end record; it counts as complete";
                self.note("MISSING_END", message);
                self.events.push_back(Event::End { complete: true });
                self.close_block();
            }
            (&mut Context::Opening(format), None) => {
                self.skip_block(format, Error::invalid("EMPTY_BLOCK", "the block is empty"));
                self.close_block();
            }
            (Context::Closing | Context::SkippedBlock, None) => self.close_block(),
        }
    }

    fn quote(&mut self, outer: Fence) {
        self.context = Context::Quoted {
            outer,
            inner: None,
            noted: false,
        };
    }

    fn open_block(&mut self, format: Format) {
        self.leave_block("another block opens");
        self.blocks = self.blocks.saturating_add(1);
        self.context = Context::Opening(format);
        self.swallow_fence();
    }

    fn close_block(&mut self) {
        self.context = Context::Prose(Outside::default());
        self.swallow_fence();
    }

    fn swallow_fence(&mut self) {
        self.prose.drop_indent();
        self.position = Position::FenceRest;
    }

    /// Ends a block that is still open, since `cause` comes before its `end`.
    pub(super) fn leave_block(&mut self, cause: &str) {
        let running = matches!(self.context, Context::Block { .. });
        if running || matches!(self.context, Context::Opening(_)) {
            let message = format!(
                "{cause} before the end record of block {}; write the whole block again",
                self.blocks
            );
            self.fatal(Error::invalid("UNFINISHED_BLOCK", message));
        }
        if running {
            self.events.push_back(Event::End { complete: false });
        }
        self.context = Context::Prose(Outside::default());
    }

    /// Gives up a block that has no good `begin`.
    pub(super) fn skip_block(&mut self, format: Format, cause: Error) {
        let (name, begin) = (format.name(), format.sample_begin());
        let message = format!("{cause}. The block was skipped; {name} starts like {begin}");
        self.fatal(Error::invalid(cause.reason(), message));
        self.context = Context::SkippedBlock;
    }
}
