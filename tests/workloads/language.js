// checkout > addUp, called often enough to be compiled.
function addUp(state) {
  for (let i = 0; i < 10000; i++) state = Math.imul(state ^ (state >>> 15), 0x2c1b3c6d);
  return state;
}

function checkout(seed) {
  return (addUp(seed) + 1) | 0;
}

let total = 1;
for (let i = 0; i < 30000; i++) total = checkout(total);
console.log(JSON.stringify({ pid: process.pid, total }));
