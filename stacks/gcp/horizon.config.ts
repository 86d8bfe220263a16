import { Brain, HorizonInstall } from "horizon-iac";

const aios = new HorizonInstall("aios", {
  instructions: "Never push to a default branch.",
});

const review = new Brain(aios, "code_review", { role: "Reviews pull requests." });
review.grantRead("backend-api", "Reviews it.");

const writer = new Brain(aios, "docs_writer", { role: "Keeps the handbook current." });
writer.grantWrite("handbook", "Edits it.");

export default aios;
