#import "style.typ": *
#show: report.with(data.number)

#title("Repair order", [#data.number: #data.task])
#if data.is_cancelled { alert[This order is cancelled. Do no work on it.] }
#facts(4, ..data.facts)
#if data.circuits != () { alert(data.circuits.join(linebreak())) }
#section[Strings]
#listing((12mm, 45mm, 15mm, 1fr), ("Done", "String", "Circuit", "Findings"), data.items.map(item => (
  tick(item.done), [#item.label \ #small(item.position)], item.circuit,
  {
    if item.hold != none { alert[Do not work on it. #item.hold] }
    if item.breach != none { alert[Done against a hold. #item.breach] }
    item.findings.join(linebreak())
  },
)))
#block(above: 16pt, facts(3, ("Permit", " "), ("Done at", " "), ("Signed", " ")))
