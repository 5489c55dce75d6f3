package orders;

import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;
import java.math.BigDecimal;

@Entity
public class Item {
    @Id
    @GeneratedValue
    private Long id;

    private String product;
    private int quantity;
    private BigDecimal price;

    protected Item() {}

    public Item(String product, int quantity, BigDecimal price) {
        this.product = product;
        this.quantity = quantity;
        this.price = price;
    }

    public BigDecimal cost() {
        return price.multiply(BigDecimal.valueOf(quantity));
    }

    public String getProduct() {
        return product;
    }
}
