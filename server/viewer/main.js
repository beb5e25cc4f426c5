// The viewer: shows the place that the address names.

import { access } from "./credential.js";
import { byId } from "./dom.js";
import { showHistory } from "./history/view.js";
import { currentPlace, linkTo, notePlace } from "./place.js";
import { showBanner, showMessage } from "./screens.js";
import { followSessions, showScenes } from "./sidebar.js";
import { offerTabs } from "./tabs.js";
import { showHeading } from "./titles.js";
import { Workspace } from "./workspace.js";

/** @type {Workspace | undefined} */
let workspace;

function showWelcome() {
  showScenes();
  showHistory();
  showBanner("");
  offerTabs([]);
  byId("modes").hidden = true;
  showHeading("Welcome", location.host);
  showMessage(
    "Watch agents build",
    "Choose a session to follow its scenes live, or type the id of one that is yet to begin.",
    { label: "Open a playground", act: () => (location.hash = linkTo({ session: "playground" })) },
  );
}

function arrive() {
  if (access.session && !currentPlace().session)
    notePlace({ ...currentPlace(), session: access.session });
  const place = currentPlace();
  if (place.session !== workspace?.session.id) {
    workspace?.close();
    workspace = place.session ? new Workspace(place.session) : undefined;
  }
  if (workspace) workspace.go(place);
  else showWelcome();
}

addEventListener("hashchange", arrive);
byId("skip").addEventListener("click", () => byId("main").focus());
arrive();
void followSessions();
