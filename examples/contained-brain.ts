import { ApiGrant, Brain, HorizonInstall, param } from "horizon-iac";

// A brain that reaches GitHub and one database, and uses a model's key without ever holding it.
const aios = new HorizonInstall("aios");

const review = new Brain(aios, "code_review", {
  role: "Reviews pull requests.",
  egress: ["github", param("database")],
});
new ApiGrant(review, "anthropic", { secret: "anthropic_key", reason: "Its model.", requestsPerMinute: 60 });

export default aios;
