// What the scripts share. httpapi/nodesdk_test.go writes a list of runs to a
// script's standard input, and reads a report on each from its standard output.
import { json } from 'node:stream/consumers';

export const apiKey = 'sk-one';
export const model = 'gpt-5'; // some SDKs ask for reasoning only from a model that they know
export const question = 'What is the weather?';

// A Report is what a program that uses the SDK saw during one run.
class Report {
  text = '';
  reasoning = '';
  calls = [];
  dropped = [];

  // weather is the tool that the model calls.
  weather = async (input) => {
    this.calls.push(input);
    return 'SUNNY';
  };

  noteDropped(response) {
    this.dropped.push(...(response.statefuld?.dropped ?? []));
  }
}

// playAll plays each run with the scenario that it names.
export async function playAll(scenarios) {
  const reports = [];
  for (const run of await json(process.stdin)) {
    const report = new Report();
    try {
      await scenarios[run.scenario](run, report);
    } catch (error) {
      report.error = error?.stack ?? JSON.stringify(error);
    }
    reports.push(report);
  }
  console.log(JSON.stringify(reports));
}
