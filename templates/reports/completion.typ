#import "style.typ": *
#let order = data.order
#show: report.with(order.number + " completion")

#title("Completion report · " + order.state, order.number)
#if data.in_review > 0 { alert[Entries from the crew that wait for review, and are not counted here: #data.in_review.] }
#for breach in order.breaches { alert(breach) }
#facts(4,
  ("Washed", strong(data.washed)), ("Skipped", data.skipped), ("Planned for", order.planned_on), ("Closed", data.closed),
  ("Crew", order.crew), ("Method", order.method), ("Permit", order.permit), ("Reclose block", order.reclose_block),
  ("External reference", order.external_ref), ("Cleaning method", order.cleaning), ("Water resistivity", order.water),
)
#if data.closing_note != none { block(fact("Closing note", data.closing_note)) }
#checklist(order.checklist)
#section[Strings]
#let outcomes = (washed: "Washed", skipped: strong("Skipped"), pending: "Not yet", cancelled: "Cancelled", voided: strong("Wash voided"))
#listing(
  (26mm, 14mm, 20mm, 32mm, 1fr), ("String", "Grade before", "Outcome", "When", "Result, or why it was skipped"),
  order.towers.map(tower => (
    tower-heading(5, tower.label, tower.position),
    tower.strings.map(string => (narrow(string.name, 11), grade(string.grade), 
      [#outcomes.at(string.outcome) #if string.breached [\ #text(fill: red)[*Against a hold*]]], string.marked, string.comment)),
  )),
)
#if data.readings != () {
  section[Water resistivity]
  for (reading, caption) in data.readings { block[#reading Ω·cm #h(6pt) #small(caption)] }
}
#if data.notes != () {
  section[Notes]
  for (note, caption) in data.notes { block[#note \ #small(caption)] }
}
#if data.photos != () {
  section[Photos]
  grid(columns: (1fr,) * 3, gutter: 8pt, ..data.photos.map(((photo, caption)) => block(breakable: false)[
    #image(bytes(photo), format: "svg", width: 100%) #v(-6pt) #small(caption)
  ]))
  if data.more_photos > 0 [And #data.more_photos more, on the order's page.]
}
