#import "style.typ": *
#show: report.with(if data.orders.len() == 1 { data.orders.first().number } else { "Work orders" })

#let sketch(route) = box(width: 142mm, height: 60mm, stroke: 0.4pt + luma(190), inset: (x: 7mm, top: 6mm, bottom: 10mm), {
  let at(x, y) = (x * 1mm, y * 1mm)
  let dot(x, y, radius, ..style) = place(dx: x * 1mm - radius, dy: y * 1mm - radius, circle(radius: radius, inset: 0pt, ..style))
  place(curve(stroke: 0.8pt + quiet, curve.move(at(..route.points.first())), ..route.points.map(p => curve.line(at(..p)))))
  for (x, y) in route.points { dot(x, y, 0.55mm, fill: black) }
  for (number, x, y) in route.labels {
    dot(x, y, 2.5mm, fill: white, stroke: 0.7pt, align(center + horizon, text(5.8pt, weight: "bold", number)))
  }
  place(top + right, dx: 5mm, dy: -4mm, small[↑ N])
  place(bottom + left, dx: -5mm, dy: 8.5mm, small[
    #box(line(length: route.bar_mm * 1mm, stroke: 1.2pt), baseline: -2pt) #route.bar, straight lines
    #if route.unlocated > 0 [· #route.unlocated with no coordinates left out]
  ])
})
#let blank(value) = if value == none { box(width: 90%, height: 12pt, stroke: (bottom: 0.5pt)) } else { value }

#for order in data.orders {
  let end = label("end-" + order.number)
  set page(footer: footer(order.number + ", revision " + order.revision, last-page: end))
  counter(page).update(1)
  title("Insulator washing · " + order.state, order.number)
  if order.state in ("Draft", "Cancelled") { alert[#upper(order.state): not to be worked.] }
  if order.circuits != () { alert[#order.circuits.join(" ") Everything else on these towers is live throughout.] }
  if order.holds != none { alert[#order.holds must not be washed as ordered. Each is marked below.] }
  if order.dangers != () { alert[Danger on these towers. #order.dangers.join(" ")] }
  for warning in order.breaches + order.weather { alert(warning) }
  facts(4,
    ("Day", strong(order.planned_on)), ("Crew", order.crew),
    ("Method", if order.method == none { blank(none) } else { strong(upper(order.method) + " washing") }),
    ("Work", order.work), ("Permit", blank(order.permit)), ("Reclose block", blank(order.reclose_block)),
    ("External reference", order.external_ref), ("Cleaning method", blank(order.cleaning)),
    ..if order.method != "dead" { (("Water resistivity, as measured", blank(order.water)),) },
  )
  if order.limits != () { block(fact("The utility's limits", order.limits.join(" · "))) }
  if order.notes != none { block(fact("Notes", order.notes)) }
  checklist(order.checklist)
  section[Route]
  grid(columns: (1fr, 32mm), column-gutter: 4mm,
    if order.sketch != none { sketch(order.sketch) },
    [#image(bytes(order.qr), format: "svg", width: 100%) #v(-8pt) #align(center, small[Open on a phone])],
  )
  listing(
    (24mm, 16mm, 12mm, 1fr, 15.5mm, 15.5mm), ("String", "Circuit", "Grade", "Why", "Washed", "Skipped"),
    order.towers.enumerate(start: 1).map(((number, tower)) => (
      tower-heading(6, [#number. #tower.label], tower.position,
        below: {
          if tower.still_live != () { block(above: 5pt, text(fill: red)[*Still live: #tower.still_live.join(", ")*]) }
          for danger in tower.dangers { block(above: 5pt, text(fill: red, strong(danger))) }
          for rule in tower.live_rules { block(above: 5pt, rule) }
        }),
      tower.strings.map(string => (
        strong(narrow(string.name, 9)), narrow(string.circuit, 7), grade(string.grade),
        [
          #if string.hold != none [#text(fill: red)[*DO NOT WASH. #string.hold*] \ ]
          #if string.remark != none [*#string.remark* \ ]
          #text(7.5pt, string.reason)
        ],
        align(center, tick(string.outcome == "washed")), align(center, tick(string.outcome == "skipped")),
      )),
    )),
  )
  block(breakable: false, above: 14pt, [
    #small[Why any were skipped] #v(12pt) #line(length: 100%, stroke: 0.5pt) #v(14pt)
    #grid(columns: (1fr,) * 3, gutter: 16pt, ..("Crew lead", "Date and time finished", "Signature").map(name => [
      #line(length: 100%, stroke: 0.5pt) #v(-6pt) #small(name)
    ]))
    #metadata(none) #end
  ])
}
