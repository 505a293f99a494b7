// Adding, replacing and removing the floors' pictures.

import { call } from "../core/api.js";
import { ask } from "../core/dialogs.js";
import { say } from "../core/messages.js";
import { state } from "../core/state.js";
import { button, buttons, card, fields, fileButton, floorField, note, numberField, warning } from "../core/widgets.js";
import { count, metres } from "../core/words.js";
import { floorAt, floorOnView, levels, viewFloor } from "../plan/floors.js";
import { LENGTH, measure, planRoute, resize, sizeOf } from "./scale.js";

const PICTURES = ["image/png", "image/jpeg"];
const UNMEASURED_M = 30;

const pictureButton = (text, action, props) =>
  fileButton(text, ([file]) => action(file), { accept: PICTURES.join(), ...props });
export const planButton = (text, props) => pictureButton(text, add, props);

export function plansCard() {
  const floor = floorOnView();
  const size = floor?.plan_corners && sizeOf(floor);
  const plans = state.data.floors.floors.filter(({ plan_corners }) => plan_corners);
  return card(
    { title: "Floor plans", status: count(plans.length, "plan"), open: plans.length > 0 },
    size
      ? note(`Floor ${floor.floor}'s plan is ${metres(size.width_m)} by ${metres(size.height_m)}.`)
      : note(floor && `Floor ${floor.floor} has no plan. `, "A plan is a PNG or JPEG picture, with north up."),
    buttons(
      size && [
        button("Measure", () => measure(floor)),
        button("Set the size", () => resize(floor)),
        pictureButton("Replace", (file) => replace(floor, file)),
        floor.plan_uploaded && button("Remove", () => remove(floor)),
      ],
      planButton(size ? "Add another floor" : "Add a plan"),
    ),
  );
}

/** A picture's height over its width. */
async function shapeOf(file) {
  const picture = PICTURES.includes(file.type) && (await createImageBitmap(file).catch(() => null));
  if (!picture)
    throw new Error(`${file.name} is not a PNG or JPEG picture. Save it as one, or take a screenshot of it.`);
  return picture.height / picture.width;
}

async function add(file) {
  const shape = await shapeOf(file);
  const onView = floorOnView();
  const answer = await ask({
    title: "Add a plan",
    text: "How wide is the whole picture? Leave that empty to measure it by two taps.",
    body: fields(
      floorField(onView?.plan_corners ? levels().at(-1) + 1 : (onView?.floor ?? 0)),
      numberField("Width (m)", { ...LENGTH, name: "width_m", required: false, autofocus: true }),
    ),
    yes: "Add",
    async submit({ floor, width_m: given_m }) {
      state.data.floors = await call("GET", "/floors");
      if (floorAt(floor)?.plan_corners)
        throw new Error(`Floor ${floor} has a plan. To change it, view it and choose Replace.`);
      const width_m = given_m ?? UNMEASURED_M;
      await call("PUT", planRoute(floor), { body: file, query: { width_m, height_m: width_m * shape } });
      state.data.floors = await call("GET", "/floors");
      viewFloor(floor);
    },
  });
  if (answer?.width_m === null && !(await measure(floorAt(answer.floor)))) {
    say(`The plan is taken to be ${metres(UNMEASURED_M)} wide. Measure it before you survey.`, { failed: true });
  }
}

async function replace(floor, file) {
  const size = sizeOf(floor);
  const height_m = size.width_m * (await shapeOf(file));
  const reshaped = Math.abs(height_m / size.height_m - 1) > 0.02;
  await ask({
    title: `Replace the plan of floor ${floor.floor}?`,
    text: `${file.name} takes its place, ${metres(size.width_m)} wide as before. Marks stay where they are.`,
    body: reshaped && warning("The new picture has another shape, so it may show another area. Measure it afterwards."),
    yes: "Replace",
    danger: true,
    submit: () =>
      call("PUT", planRoute(floor.floor), { body: file, query: { ...size, height_m }, stamp: floor.plan_stamp }),
  });
}

const remove = ({ floor }) =>
  ask({
    title: `Remove the plan of floor ${floor}?`,
    text: "Only the picture goes. Marks and scans stay.",
    yes: "Remove",
    danger: true,
    submit: () => call("DELETE", planRoute(floor)),
  });
