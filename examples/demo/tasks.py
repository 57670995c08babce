"""One writer per task type. Every key is computed from the facts that its question states."""

import itertools
import json
from operator import add, mul, sub

from wording import CHORES, COLOURS, DAYS, GOODS, Brief, Item


def maths(brief: Brief, place: str) -> Item:
    say, random, [goods] = brief.say, brief.random, brief.pick(GOODS, 1)
    stock = random.randint(200, 900)
    story = [say(f"The {place} starts with {stock} {goods}.", f"{place}原有{stock}件{goods}。")]
    working = []
    for day in (say(*pair) for pair in DAYS[: brief.steps]):
        n, times = random.randint(3, 35), random.randint(2, 6)
        sentence, change, sum_text = random.choice(
            [
                (say(f"On {day} it sells {n}.", f"{day}卖出{n}件。"), -n, f"- {n}"),
                (say(f"On {day}, {n} are returned to it.", f"{day}收到退货{n}件。"), n, f"+ {n}"),
                (
                    say(
                        f"On {day} it buys {times} crates of {n}.",
                        f"{day}购入{times}箱，每箱{n}件。",
                    ),
                    times * n,
                    f"+ {times} × {n}",
                ),
            ]
        )
        story.append(sentence)
        working.append(f"{stock} {sum_text} = {stock + change}")
        stock += change
    spare, most, box = random.randint(2, 15), random.randint(300, 950), random.randint(3, 9)
    rules = [
        (say(f"It must hold {spare} back.", f"须留下{spare}件不发。"), lambda n: n - spare),
        (say(f"It may ship {most} at most.", f"最多只能发{most}件。"), lambda n: min(n, most)),
        (
            say(f"It ships only full boxes of {box}.", f"每盒{box}件，只发整盒。"),
            lambda n: n - n % box,
        ),
    ][: brief.constraints]
    for _, apply in rules:
        stock = apply(stock)
    question = say(f"How many {goods} can it then ship?", f"此后最多能发出多少件{goods}？")
    return {
        "prompt": brief.join([*story, *brief.asides(), *(text for text, _ in rules), question]),
        "answer": str(stock),
        "solution": "\n".join([*working, say(f"Answer: {stock}", f"答案：{stock}")]),
        "skills": ["arithmetic"],
        "scorer": "number",
    }


def extraction(brief: Brief, place: str) -> Item:
    say, random = brief.say, brief.random
    codes = [f"P{n}" for n in random.sample(range(1000, 9999), brief.steps + 4)]
    chain, decoys = codes[: brief.steps], codes[brief.steps :]
    traits = [brief.pick(words, 2) for words in (GOODS, COLOURS, DAYS)]
    log = []
    # Each decoy differs from the wanted parcel in one trait that the question names.
    for differing, code in enumerate([chain[0], *decoys[: brief.constraints]], start=-1):
        goods, colour, day = (both[at == differing] for at, both in enumerate(traits))
        log.append(
            say(
                f"Parcel {code} is {colour}, holds {goods} and came on {day}.",
                f"包裹{code}为{colour}，内装{goods}，{day}到达。",
            )
        )
    for old, new in itertools.pairwise(chain):
        log.append(say(f"{old} was relabelled {new}.", f"{old}已改号为{new}。"))
    goods, colour, day = (both[0] for both in traits)
    clues = [
        say(f"holds {goods}", f"内装{goods}"),
        say(f"is {colour}", f"颜色为{colour}"),
        say(f"came on {day}", f"{day}到达"),
    ][: brief.constraints]
    clue = say(" and ", "、").join(clues)
    prompt = say(
        f"In the log of the {place}, what is the last label of the parcel that {clue}?",
        f"根据{place}的记录，{clue}的包裹最后的编号是什么？",
    )
    item = {"context": brief.join(brief.mixed(log + brief.asides())), "skills": ["lookup"]}
    if not brief.as_json:
        return item | {"prompt": prompt, "answer": chain[-1], "scorer": "exact"}
    shape = say(' Reply in JSON with the key "label".', '请以 JSON 格式回答，键名为 "label"。')
    return item | {
        "prompt": prompt + shape,
        "answer": _json({"label": chain[-1]}),
        "scorer": "json",
    }


def planning(brief: Brief, place: str) -> Item:
    say, order = brief.say, brief.pick(CHORES, brief.constraints + 1)
    shown = brief.mixed(order)
    rules = [
        say(f"The {first} must end before the {second}.", f"{first}必须先于{second}完成。")
        for first, second in itertools.pairwise(order)
    ]
    bay, names = brief.random.randint(1, 60), say(", ", "、").join(shown)
    opening = say(
        f"Bay {bay} of the {place} has these jobs, done one at a time: {names}.",
        f"{place}的{bay}号工位要逐项完成这些工作：{names}。",
    )
    story = [opening, *brief.mixed(rules + brief.asides())]
    item = {"skills": ["ordering", "constraint satisfaction"]}
    if brief.as_json:
        ask = say("Give the jobs in order as a JSON list.", "请以 JSON 数组输出各项工作的顺序。")
        return item | {
            "prompt": brief.join([*story, ask]),
            "answer": _json(order),
            "scorer": "json",
        }
    ask = say(f"Which job is number {brief.steps}?", f"第{brief.steps}项工作是什么？")
    return item | _choice(brief.join([*story, ask]), shown, order[brief.steps - 1])


def code_repair(brief: Brief, place: str) -> Item:
    say, random = brief.say, brief.random
    operations = {"+": add, "-": sub, "*": mul}
    lines = [(random.choice("+-*"), random.randint(2, 19)) for _ in range(brief.steps)]
    broken = random.randrange(brief.steps)

    def result(value: int, line: tuple[str, int]) -> int:
        for at, usual in enumerate(lines):
            sign, operand = line if at == broken else usual
            value = operations[sign](value, operand)
        return value

    inputs, right = random.sample(range(3, 60), brief.constraints), lines[broken]
    others = [(sign, n) for sign in "+-*" for n in range(2, 20)]
    failing = [line for line in others if result(inputs[0], line) != result(inputs[0], right)]
    faulty, *wrong = random.sample(failing, 4)
    name = f"{random.choice(['fee', 'quota', 'load', 'stock'])}_{random.randint(10, 99)}"
    body = [f"    unused_{n} = {random.randint(10, 99)}" for n in range(brief.distractors)]
    for at, line in enumerate(lines):
        body.append(
            f"    {_statement(faulty)}  # FIXME" if at == broken else f"    {_statement(line)}"
        )
    checks = say(" and ", " 且 ").join(f"{name}({n}) == {result(n, right)}" for n in inputs)
    prompt = say(
        f"The {place} needs {checks}. What should replace the line marked FIXME?",
        f"{place}要求 {checks}。标有 FIXME 的一行应改成什么？",
    )
    options = brief.mixed([_statement(line) for line in (right, *wrong)])
    code = "\n".join([f"def {name}(x):", *body, "    return x"])
    return _choice(prompt, options, _statement(right)) | {"context": code, "skills": ["tracing"]}


def format_following(brief: Brief, place: str) -> Item:
    say, random = brief.say, brief.random
    numbers = random.sample(range(10, 500), 7)
    [goods], extra = brief.pick(GOODS, 1), random.randint(2, 9)
    edits = [
        (say("Sort them from low to high.", "从小到大排序。"), sorted),
        (say("Drop the first.", "去掉第一个。"), lambda ns: ns[1:]),
        (say("Reverse the order.", "把顺序倒过来。"), lambda ns: ns[::-1]),
        (say(f"Add {extra} to each.", f"每个数加{extra}。"), lambda ns: [n + extra for n in ns]),
        (say("Move the last to the front.", "把最后一个移到最前。"), lambda ns: ns[-1:] + ns[:-1]),
    ]
    listing = ", ".join(map(str, numbers))
    story = [
        say(
            f"The {place} keeps {goods} on shelves {listing}.",
            f"{place}的{goods}放在这些货架上：{listing}。",
        )
    ]
    story += brief.asides()
    for text, edit in random.sample(edits, brief.steps):
        story.append(text)
        numbers = edit(numbers)
    limits = [
        say("Write nothing else.", "不要输出其他内容。"),
        say("Keep only the first four.", "只保留前四个。"),
        say("Put S before each number.", "每个数前加字母 S。"),
    ][: brief.constraints]
    kept = numbers[:4] if brief.constraints > 1 else numbers
    shelves = [f"S{n}" if brief.constraints > 2 else n for n in kept]
    if brief.as_json:
        ask, answer = say("Reply with a JSON list.", "请以 JSON 数组输出。"), _json(shelves)
    else:
        ask = say("Join the result with | and no spaces.", "结果用 | 连接，不加空格。")
        answer = "|".join(map(str, shelves))
    return {
        "prompt": brief.join([*story, *limits, ask]),
        "answer": answer,
        "scorer": "json" if brief.as_json else "exact",
        "skills": ["instruction following"],
    }


def tool_call(brief: Brief, place: str) -> Item:
    say, random = brief.say, brief.random
    [goods], [colour], [day] = (brief.pick(words, 1) for words in (GOODS, COLOURS, DAYS))
    batches = [random.randint(5, 95) for _ in range(brief.steps + 1)]
    arguments = dict(
        [("quantity", sum(batches)), ("colour", colour), ("day", day)][: brief.constraints]
    )
    name, verb = random.choice(
        [
            ("order", say("order", "订购")),
            ("reserve", say("reserve", "预留")),
            ("ship", say("ship", "发运")),
        ]
    )
    spare = random.sample(
        ["weather(city)", "convert(amount, unit)", "print_label(text)"], brief.distractors
    )
    tools = brief.mixed([f"{name}({', '.join(arguments)})", *spare])
    sizes = say(", ", "、").join(map(str, batches))
    request = say(
        f"The {place} wants to {verb} {colour} {goods} on {day}, in one call that covers batches "
        f'of {sizes}. Reply in JSON with the keys "name" and "arguments".',
        f"{place}要在{day}{verb}{colour}的{goods}，各批数量为{sizes}，请合并为一次调用。"
        '请以 JSON 格式回答，键名为 "name" 和 "arguments"。',
    )
    return {
        "prompt": say("Tools: ", "可用工具：") + "; ".join(tools) + "\n" + request,
        "answer": _json({"name": name, "arguments": arguments}),
        "scorer": "json",
        "skills": ["tool selection", "arithmetic"],
        "tags": ["needs_tools"],
    }


def _choice(prompt: str, options: list[str], right: str) -> Item:
    letter = "ABCDEF"[options.index(right)]
    return {"prompt": prompt, "choices": options, "answer": letter, "scorer": "choice"}


def _statement(line: tuple[str, int]) -> str:
    return f"x = x {line[0]} {line[1]}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
