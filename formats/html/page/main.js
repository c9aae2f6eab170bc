// The source of the function with the most work of its own is open at first.
state.chosen = report.written.rows[0]?.[0] ?? null;

showSummary();
showTimeline();
showFlames();
showFunctions();
showSource();
