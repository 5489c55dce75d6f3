package orders;

import java.math.BigDecimal;
import java.util.List;
import java.util.NoSuchElementException;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

@Service
@Transactional
public class Ordering {
    public record Wish(String product, int quantity, BigDecimal price) {}

    public record Summary(Long id, String customer, Purchase.Status status, BigDecimal total) {}

    private final Purchases purchases;
    private final Pricing pricing;

    public Ordering(Purchases purchases, Pricing pricing) {
        this.purchases = purchases;
        this.pricing = pricing;
    }

    public Summary place(String customer, List<Wish> wishes) {
        if (wishes.isEmpty()) {
            throw new IllegalStateException("an order needs an item");
        }
        Purchase purchase = new Purchase(customer.strip());
        wishes.forEach(wish -> purchase.addItem(new Item(wish.product(), wish.quantity(), wish.price())));
        return summary(purchases.save(purchase));
    }

    public Summary find(long id) {
        return summary(load(id));
    }

    public Summary cancel(long id) {
        Purchase purchase = load(id);
        purchase.cancel();
        return summary(purchase);
    }

    public void forget(long id) {
        purchases.deleteById(id);
    }

    private Purchase load(long id) {
        return purchases.findById(id).orElseThrow(() -> new NoSuchElementException("no purchase " + id));
    }

    private Summary summary(Purchase purchase) {
        return new Summary(purchase.getId(), purchase.getCustomer(), purchase.getStatus(), pricing.total(purchase));
    }
}
