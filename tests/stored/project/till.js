exports.change = function change(paid, price) {
  if (paid < price) throw new RangeError("too little");
  return paid - price;
};
