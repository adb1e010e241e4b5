// It stands at the top of the page, since a file that is cut off lacks the script at its end.
if (!document.getElementById("end"))
    document.body.replaceChildren(Object.assign(document.createElement("p"), {
        id: "notice",
        textContent: "This file is cut off: its end is missing. Copy it again, or export it again.",
    }));
