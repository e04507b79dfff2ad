#let order = json(bytes(sys.inputs.data))
#let quiet = luma(90)
#let fills = ("0": "#d7efe8", I: "#fbe9a5", II: "#f7b94e", III: "#c2491a", IV: "#7a1232")
#let grade(name) = box(
  width: 22pt, inset: (y: 3pt), radius: 2pt, fill: rgb(fills.at(name, default: "#e6e6e6")),
  align(center, text(weight: "bold", fill: if name in ("III", "IV") { white } else { black }, name)),
)
#let tick(on) = box(width: 11pt, height: 11pt, stroke: 0.7pt, if on { align(center + horizon)[×] })
#let fact(name, value) = [#text(8pt, fill: quiet, upper(name)) \ #value]

#set document(title: order.number)
#set text(font: ("Noto Sans", "DejaVu Sans", "Arial", "Libertinus Serif"), size: 9.5pt)
#set page(paper: "a4", margin: 17mm, footer: context text(8pt, fill: quiet)[
  #order.number #if sys.inputs.demo != "" [· Simulated data] #h(1fr)
  Page #counter(page).display("1 of 1", both: true)
])

#text(fill: quiet, order.utility) #h(1fr) #order.state \
#text(19pt, weight: "bold")[Insulator washing: #order.number]
#grid(columns: (1fr, 1fr, 2fr), gutter: 8pt,
  fact("Day", order.planned_on), fact("Crew", order.crew), fact("Issued", order.issued))
#if order.notes != none { fact("Notes", order.notes) }

#table(
  columns: (1fr, auto, auto, 3fr, auto, auto),
  align: (x, y) => horizon + if x > 3 { center } else { left },
  stroke: (x: none, y: 0.4pt + luma(190)),
  table.header(..("String", "Circuit", "Grade", "Why", "Washed", "Skipped").map(strong)),
  ..order.towers.map(tower => (
    table.header(level: 2, table.cell(colspan: 6, fill: luma(238))[*#tower.label* #h(1fr) #tower.position]),
    ..tower.strings.map(string => (
      string.name, string.circuit, grade(string.grade), string.reason,
      tick(string.outcome == "washed"), tick(string.outcome == "skipped"),
    )),
  )).flatten(),
)

#block(breakable: false, above: 34pt, grid(columns: (1fr, 1fr, 1fr), gutter: 16pt,
  ..("Crew lead", "Date and time finished", "Signature").map(name => [
    #line(length: 100%, stroke: 0.5pt) #v(-6pt) #text(8pt, fill: quiet, name)
  ])))
