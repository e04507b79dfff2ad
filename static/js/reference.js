// The API's reference. Left to itself, Swagger UI would send the document to an online validator.
SwaggerUIBundle({
  url: "/openapi.json",
  dom_id: "#reference",
  validatorUrl: null,
  docExpansion: "none",
  filter: true,
  defaultModelsExpandDepth: -1,
});
