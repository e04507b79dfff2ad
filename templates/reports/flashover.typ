#import "style.typ": *
#show: report.with("Flashover report")

#title("Flashover report", data.place)
#if data.voided != none { alert[Voided: #data.voided] }
#facts(3, ..data.facts)
#section(data.answer)
#list(..data.reasons)
#for part in data.sections {
  section(part.title)
  if part.rows == () { part.if_empty } else {
    listing(part.headings.map(name => if name == "Finding" { 3fr } else { 1fr }), part.headings, part.rows)
  }
}
#block(small[
  #data.method
  #if data.credit { link("https://open-meteo.com/")[Weather data by Open-Meteo.com.] }
])
